// Operators that make tensors from attributes, bounds and shapes.

#include <algorithm>
#include <cmath>

#include "front/onnx/operator.h"
#include "ir/eval/arithmetic.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

UOp constant_node(const Call& call) {
  Graph& graph = call.graph;
  if (call.node.attributes.size() != 1) fail("it needs exactly one value");
  if (const auto value = call.attribute<int64_t>("value_int")) return graph.constant(DType::I64, *value);
  if (const auto values = call.attribute<Ints>("value_ints")) return int_vector(graph, *values);
  if (const auto value = call.attribute<float>("value_float")) {
    return graph.constant(Scalar::from_double(DType::F32, *value));
  }
  if (const auto values = call.attribute<std::vector<float>>("value_floats")) {
    return real_vector(graph, DType::F32, std::vector<double>(values->begin(), values->end()));
  }
  return constant(graph, call.required<Array>(call.node.attributes.begin()->first));
}

UOp constant_of_shape(const Call& call) {
  const Array value = call.attribute<Array>("value").value_or(Array(DType::F32, {1}));
  if (value.size() != 1) fail("`value` must be one value, not {}", type_of(value));
  return full(call.graph, call.sizes(0), value.at(0));
}

/// A bound of a Range, if it is a whole number that no input's values decide.
std::optional<Size> whole_bound(const Call& call, UOp bound) {
  if (is_signed(bound.dtype())) return call.known.known_sizes(bound)[0];
  if (!is_float(bound.dtype())) return std::nullopt;
  std::optional<Size> size;
  if (call.known.is_constant(bound)) {
    const double value = call.known.fixed(bound).at(0).as_double();
    if (value == std::floor(value) && std::abs(value) < INT32_MAX) size = static_cast<int64_t>(value);
  } else if (bound.op() == Op::Cast) {
    size = whole_bound(call, bound[0]);
  }
  // Any difference of two such is exact too.
  const int64_t exact = int64_t{1} << fraction_bits(bound.dtype());
  return size && -exact <= size->least() && size->greatest() <= exact ? size : std::nullopt;
}

/// How many elements a Range has, if that varies with a size or with data.
std::optional<Size> varying_count(const Call& call) {
  const auto operand = [&](size_t position) { return view(call[position], {}); };
  const std::optional<Size> start = whole_bound(call, call[0]);
  const std::optional<Size> limit = whole_bound(call, call[1]);
  const std::optional<Size> delta = whole_bound(call, call[2]);
  if (start && limit && delta && delta->is_fixed() && *delta != 0) {
    if (start->is_fixed() && limit->is_fixed()) return std::nullopt;
    const int64_t stride = std::abs(std::clamp(delta->constant(), -kMaxElements, kMaxElements));
    return ceil_quotient(larger(delta->constant() > 0 ? *limit - *start : *start - *limit, 0), stride);
  }
  const DataSizes::Limit length{.is_length = true};
  const bool is_real = is_float(call[0].dtype());
  const auto wide = [&](size_t position) {
    return astype(operand(position), is_real ? DType::F64 : DType::I64);
  };
  const UOp steps = is_real ? cast(unary(Op::Ceil, (wide(1) - wide(0)) / wide(2)), DType::I64)
                            : -binary(Op::FloorDiv, wide(0) - wide(1), wide(2));
  const UOp zero = constant_like(steps, 0);
  if (!call.scope.leaves_to_run(steps)) {
    return call.known.is_available(steps) ? std::nullopt
                                          : std::optional(larger(call.known.symbolic(steps)[0], 0));
  }
  call.scope.require({binary(Op::Ne, wide(2), scalar_like(wide(2), 0)), zero},
                     "there is no range in steps of 0", "");
  return call.scope.size_from(maximum(steps, zero), length);
}

UOp range(const Call& call) {
  const DType type = call[0].dtype();
  for (const UOp input : {call[0], call[1], call[2]}) {
    if (input.dtype() != type) fail("its three inputs must have one type");
    if (product_of(input.sizes()) != 1) fail("each input must be one value, not {}", type_of(input));
  }
  if (const std::optional<Size> count = varying_count(call)) {
    const UOp step = stashed(call, view(call[2], {}));
    return astype(stashed(call, view(call[0], {})) + iota(call.graph, step.dtype(), *count) * step, type);
  }
  const Scalar start = call.scalar(0);
  const Scalar limit = call.scalar(1);
  const Scalar delta = call.scalar(2);
  const double count = is_float(type)
                           ? std::ceil((limit.as_double() - start.as_double()) / delta.as_double())
                           : static_cast<double>(-floor_div(start.as_int() - limit.as_int(), delta.as_int()));
  if (delta.bits() == 0 || std::isnan(count) || count > kMaxElements) {
    fail("there is no range from {} to {} in steps of {}", start, limit, delta);
  }
  // Gradients pass through the first value and the step, though not through the count.
  const auto operand = [&](size_t position, Scalar value) {
    const bool varies = is_float(type) && !call.known.is_constant(call[position]);
    return stashed(call, varies ? view(call[position], {}) : call.graph.constant(value));
  };
  const UOp step = operand(2, delta);
  const UOp steps = iota(call.graph, step.dtype(), static_cast<int64_t>(std::max(count, 0.0)));
  return astype(operand(0, start) + steps * step, type);
}

UOp shape_of(const Call& call) {
  const Sizes shape = call[0].sizes();
  const int64_t axes = std::ssize(shape);
  const auto clamped = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + axes : axis, 0, axes);
  };
  const int64_t start = clamped(call.integer("start", 0));
  const int64_t end = std::max(start, clamped(call.integer("end", axes)));
  return tensor_of_sizes(call.graph, DType::I64, {end - start},
                         Sizes(shape.begin() + start, shape.begin() + end));
}

UOp identity_like(const Call& call) {
  if (rank(call[0]) != 2) fail("it needs a matrix, not {}", type_of(call[0]));
  const UOp offsets = subtract(places_along(call[0], 1), places_along(call[0], 0));
  return cast(equal(offsets, constant_like(offsets, call.integer("k", 0))),
              call.type("dtype", call[0].dtype()));
}

}  // namespace

constexpr OperatorTable kCreationOperators = {
    {"Constant", 0, "value sparse_value value_int value_ints value_float value_floats", constant_node},
    {"ConstantOfShape", 1, "value", constant_of_shape},
    {"Range", 3, "stash_type=TYPE", range},
    {"EyeLike", 1, "dtype=TYPE k", identity_like},
    {"Shape", 1, "start end", shape_of},
    {"Size", 1, "", [](const Call& c) { return size_as(c.graph, product_of(c[0].sizes()), DType::I64); }},
};

}  // namespace tenet::onnx
