#include "ir/ops/elementwise.h"

#include <cmath>

namespace tenet::ops {
namespace {

/// A longer product could be further from the true power than the 4 ULP that `pow` promises.
constexpr int kLongestProduct = 4;

/// How many factors a constant exponent stands for, once it is converted to `type`. Nothing if it is too
/// many.
std::optional<int> factor_count(Scalar exponent, DType type) {
  double value = is_float(exponent.dtype()) ? exponent.as_double() : static_cast<double>(exponent.as_int());
  if (is_float(type)) value = Scalar::from_double(type, value).as_double();
  if (value != std::floor(value) || value < 0 || value > kLongestProduct) return std::nullopt;
  return static_cast<int>(value);
}

UOp repeated_product(UOp base, int count) {
  if (count <= 1) return count == 1 ? base : scalar_like(base, 1);
  const UOp root = repeated_product(base, count / 2);
  return count % 2 == 0 ? root * root : root * root * base;
}

/// Squares and multiplies, over the bits of the exponent.
UOp integer_power(UOp base, UOp exponent) {
  const UOp one = scalar_like(base, 1);
  UOp result = one;
  UOp square = base;
  for (int bit = 0; bit < bit_width(exponent.dtype()); ++bit, square = square * square) {
    const UOp is_set = cast(exponent & constant_like(exponent, Wide{1} << bit), DType::Bool);
    result = multiply(result, select(is_set, square, one));
  }
  const UOp is_not_unit = binary(Op::Ne, unary(Op::Abs, base), one);
  return select(elementwise(Op::And, {is_negative(exponent), is_not_unit}), scalar_like(base, 0), result);
}

/// x^k * pow(x, y - k), where k is y if that is a small whole number, and else 0. One factor is always
/// exactly 1. Choosing between the two would give the same values, but no slope along the exponent.
UOp float_power(UOp base, UOp exponent) {
  UOp product = scalar_like(base, 1);
  UOp factors = scalar_like(base, 0);
  for (int count = 1; count <= kLongestProduct; ++count) {
    const UOp has_count = equal(exponent, scalar_like(base, count));
    product = select(has_count, repeated_product(base, count), product);
    factors = select(has_count, scalar_like(base, count), factors);
  }
  return multiply(product, elementwise(Op::Pow, {base, subtract(exponent, factors)}));
}

}  // namespace

UOp full(Graph& graph, const Sizes& sizes, Scalar value) {
  return broadcast_to_sizes(graph.constant(value), sizes);
}

UOp constant(Graph& graph, const Array& values) {
  return values.size() == 1 ? full(graph, sizes_of(values.shape()), values.at(0))
                            : graph.make(Op::Data, {}, values);
}

UOp int_vector(Graph& graph, const Ints& values) {
  Array array(DType::I64, {std::ssize(values)});
  for (size_t i = 0; i < values.size(); ++i) array.set(i, Scalar::from_int(DType::I64, values[i]));
  return constant(graph, array);
}

UOp real_vector(Graph& graph, DType type, std::span<const double> values) {
  Array array(type, {std::ssize(values)});
  for (size_t i = 0; i < values.size(); ++i) array.set(i, Scalar::from_double(type, values[i]));
  return constant(graph, array);
}

UOp scalar_like(UOp x, double value) { return x.graph().constant(Scalar::from_double(x.dtype(), value)); }

double greatest_finite(DType type) {
  return Scalar::from_bits(type, Scalar::from_double(type, INFINITY).bits() - 1).as_double();
}

std::optional<Scalar> uniform_value(UOp x) {
  if (x.op() == Op::Expand) x = x[0];
  if (x.op() == Op::Reshape) x = x[0];
  return x.is_const() ? std::optional(x.value()) : std::nullopt;
}

UOp elementwise(Op op, std::initializer_list<UOp> operands) {
  Graph& graph = operands.begin()->graph();
  Sizes sizes;
  for (const UOp operand : operands) sizes = broadcast_sizes(sizes, operand.sizes());
  UOps sources;
  for (const UOp operand : operands) {
    if (const std::optional<Scalar> value = uniform_value(operand)) {
      sources.push_back(graph.constant(*value));
    } else {
      sources.push_back(operand.shape().empty() ? operand : broadcast_to_sizes(operand, sizes));
    }
  }
  return broadcast_to_sizes(graph.make(op, sources), sizes);
}

UOp divide(UOp a, UOp b) { return elementwise(is_float(a.dtype()) ? Op::Div : Op::TruncDiv, {a, b}); }

UOp power(UOp base, UOp exponent) {
  const bool of_integers = is_machine_int(base.dtype()) && is_machine_int(exponent.dtype());
  if (!of_integers) expect_floats(base);
  // For a constant exponent, only the factor that is not 1 is built.
  const std::optional<Scalar> known = uniform_value(exponent);
  if (const std::optional<int> count = known ? factor_count(*known, base.dtype()) : std::nullopt) {
    return broadcast_to_sizes(repeated_product(base, *count),
                              broadcast_sizes(base.sizes(), exponent.sizes()));
  }
  if (of_integers) return integer_power(base, exponent);
  const UOp converted = astype(exponent, base.dtype());
  const UOp result = known ? elementwise(Op::Pow, {base, converted}) : float_power(base, converted);
  if (!is_machine_int(exponent.dtype())) return result;
  // A large odd exponent is even once it is a float.
  const UOp is_odd = astype(exponent & constant_like(exponent, 1), DType::Bool);
  return select(elementwise(Op::And, {is_odd, is_negative(base)}), -unary(Op::Abs, result), result);
}

UOp astype(UOp x, DType type) { return x.dtype() == type ? x : cast(x, type); }

}  // namespace tenet::ops
