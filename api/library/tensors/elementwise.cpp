#include <tenet/ops.h>

#include "api/library/tensors/checks.h"
#include "api/library/tensors/promotion.h"
#include "front/ops/neural.h"
#include "ir/ops/elementwise.h"

namespace tenet::api {
namespace {

Tensor of_two(const Tensor& a, const Tensor& b, UOp (*build)(UOp, UOp)) {
  return as_weak_as({a, b}, built(promoted({a, b}), [&](const UOps& x) { return build(x[0], x[1]); }));
}

/// Integers are compared by their values, even where no type holds both.
Tensor compared(const Tensor& a, const Tensor& b, UOp (*build)(UOp, UOp)) {
  if (is_float(a) || is_float(b)) return of_two(a, b, build);
  const auto narrowed = [](const Tensor& x, const Tensor& other) {
    const bool fits =
        is_known_number(x) && is_machine_int(inner(other.dtype())) && !overflows(x, other.dtype());
    return converted(x, fits ? other.dtype() : x.dtype());
  };
  const Tensor left = narrowed(a, b);
  const Tensor right = narrowed(b, left);
  const bool is_left_signed = is_signed(inner(left.dtype()));
  const Tensor& maybe_signed = is_left_signed ? left : right;
  if (!is_signed(inner(maybe_signed.dtype())) || (is_left_signed ? right : left).dtype() != DType::U64)
    return as_weak_as({a, b}, of_two(left, right, build));
  const Tensor if_negative = of_two(is_left_signed ? -1 : 0, is_left_signed ? 0 : -1, build);
  const Tensor otherwise = of_two(converted(left, DType::U64), converted(right, DType::U64), build);
  return as_weak_as({a, b}, where(maybe_signed < 0, if_negative, otherwise));
}

/// `on_bools` is the op that NumPy applies in place of `op` to bools.
template <Op op, Op on_bools = op>
UOp applied(UOp a, UOp b) {
  return ops::elementwise(a.dtype() == tenet::DType::Bool ? on_bools : op, {a, b});
}

Tensor of_one(Op op, const Tensor& x) {
  return as_weak_as({x}, built(x, [&](UOp node) { return unary(op, node); }));
}

Tensor of_float(Op op, const Tensor& x) {
  return Access::node(x)->is_weak() && !is_float(x) ? of_one(op, x * 1.0)
                                                    : as_weak_as({x}, of_one(op, as_float(x)));
}

Tensor rounded(Op op, const Tensor& x) { return is_float(x) ? of_one(op, x) : x; }

}  // namespace

Tensor full(const Shape& shape, const Tensor& value, DType type) {
  return broadcast_to(converted(value, type), shape);
}
Tensor zeros(const Shape& shape, DType type) { return full(shape, 0, type); }
Tensor ones(const Shape& shape, DType type) { return full(shape, 1, type); }

Tensor arange(const Size& count, DType type) {
  return built([&](Graph& graph) { return iota(graph, inner(type), Access::size(count)); });
}

Tensor astype(const Tensor& x, DType type) { return converted(x, type); }

Tensor operator-(const Tensor& x) { return of_one(Op::Neg, x); }
Tensor operator~(const Tensor& x) { return of_one(Op::Not, x); }
Tensor operator+(const Tensor& a, const Tensor& b) { return of_two(a, b, applied<Op::Add, Op::Or>); }
Tensor operator-(const Tensor& a, const Tensor& b) { return of_two(a, b, applied<Op::Sub>); }
Tensor operator*(const Tensor& a, const Tensor& b) { return of_two(a, b, applied<Op::Mul, Op::And>); }
Tensor operator%(const Tensor& a, const Tensor& b) { return of_two(a, b, applied<Op::FloorMod>); }
Tensor operator&(const Tensor& a, const Tensor& b) { return of_two(a, b, applied<Op::And>); }
Tensor operator|(const Tensor& a, const Tensor& b) { return of_two(a, b, applied<Op::Or>); }
Tensor operator^(const Tensor& a, const Tensor& b) { return of_two(a, b, applied<Op::Xor>); }
Tensor operator<<(const Tensor& a, const Tensor& b) { return of_two(a, b, applied<Op::Shl>); }
Tensor operator>>(const Tensor& a, const Tensor& b) { return of_two(a, b, applied<Op::Shr>); }
Tensor operator<(const Tensor& a, const Tensor& b) { return compared(a, b, applied<Op::Lt>); }
Tensor operator<=(const Tensor& a, const Tensor& b) { return compared(a, b, applied<Op::Le>); }
Tensor operator>(const Tensor& a, const Tensor& b) { return b < a; }
Tensor operator>=(const Tensor& a, const Tensor& b) { return b <= a; }
Tensor operator==(const Tensor& a, const Tensor& b) { return compared(a, b, applied<Op::Eq>); }
Tensor operator!=(const Tensor& a, const Tensor& b) { return compared(a, b, applied<Op::Ne>); }
Tensor floor_divide(const Tensor& a, const Tensor& b) { return of_two(a, b, applied<Op::FloorDiv>); }
Tensor maximum(const Tensor& a, const Tensor& b) { return of_two(a, b, ops::maximum); }
Tensor minimum(const Tensor& a, const Tensor& b) { return of_two(a, b, ops::minimum); }

Tensor pow(const Tensor& base, const Tensor& exponent) {
  Tensor power = of_two(base, exponent, ops::power);
  if (is_float(power) || !is_signed(inner(exponent.dtype()))) return power;
  return requiring(power, exponent, 0, INT64_MAX, "an integer cannot be raised to the power ",
                   "; make it a float first");
}

Tensor operator/(const Tensor& a, const Tensor& b) {
  if (is_float(a) || is_float(b)) return of_two(a, b, ops::divide);
  return as_weak_as({a, b}, converted(a, DType::F64) / converted(b, DType::F64));
}

Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b) {
  Tensors operands = promoted({a, b});
  operands.push_back(converted(condition, DType::Bool));
  return built(operands, [](const UOps& x) { return ops::select(x[2], x[0], x[1]); });
}

Tensor abs(const Tensor& x) { return x.dtype() == DType::Bool ? x : of_one(Op::Abs, x); }
Tensor floor(const Tensor& x) { return rounded(Op::Floor, x); }
Tensor ceil(const Tensor& x) { return rounded(Op::Ceil, x); }
Tensor round(const Tensor& x) { return rounded(Op::Round, x); }
Tensor sqrt(const Tensor& x) { return of_float(Op::Sqrt, x); }
Tensor exp(const Tensor& x) { return of_float(Op::Exp, x); }
Tensor log(const Tensor& x) { return of_float(Op::Log, x); }
Tensor sin(const Tensor& x) { return of_float(Op::Sin, x); }
Tensor cos(const Tensor& x) { return of_float(Op::Cos, x); }
Tensor tanh(const Tensor& x) { return of_float(Op::Tanh, x); }
Tensor erf(const Tensor& x) { return of_float(Op::Erf, x); }

Tensor relu(const Tensor& x) { return built(promoted({x, 0})[0], ops::relu); }
Tensor sigmoid(const Tensor& x) { return built(as_float(x), ops::sigmoid); }

Tensor gelu(const Tensor& x, bool by_tanh) {
  return built(as_float(x), by_tanh ? ops::gelu_tanh : ops::gelu);
}

Tensor detach(const Tensor& x) { return of_one(Op::Detach, x); }

}  // namespace tenet::api
