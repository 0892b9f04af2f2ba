#include "front/ops/neural.h"

#include <cmath>
#include <numbers>

#include "front/ops/functions.h"
#include "front/ops/reduction.h"
#include "ir/core/typing.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::ops {
namespace {

UOp inverse_root(UOp x, double epsilon) { return reciprocal(unary(Op::Sqrt, plus(x, epsilon))); }
/// No result depends on the shift, so a gradient through it would only cancel.
UOp below_maximum(UOp x, const Ints& axes) { return subtract(x, unary(Op::Detach, amax(x, axes, true))); }

UOp is_at_most_zero(UOp x) { return binary(Op::Le, x, scalar_like(x, 0)); }

}  // namespace

UOp leaky_relu(UOp x, UOp slope) { return select(is_at_most_zero(x), multiply(x, slope), x); }

UOp softplus(UOp x) {
  const UOp wide = widen(x);
  // At 0 both terms take their left sides, whose sum is the function itself.
  return astype(relu(wide) + log1p(unary(Op::Exp, select(is_at_most_zero(wide), wide, -wide))), x.dtype());
}

UOp gelu_tanh(UOp x) {
  const UOp wide = widen(x);
  const UOp inner = times(wide + times(wide * wide * wide, 0.044715), std::sqrt(2 / std::numbers::pi));
  return astype(times(wide, 0.5) * plus(unary(Op::Tanh, inner), 1), x.dtype());
}

UOp softmax(UOp x, const Ints& axes) {
  const int64_t first = resolve_axis(axes.front(), rank(x));
  UOp merged = x;
  for (size_t count = 1; count < axes.size(); ++count) merged = merge_with_next(merged, first);
  return view(call_named("softmax", {merged}, {{first}}), x.sizes());
}

UOp log_softmax(UOp x, const Ints& axes) {
  const UOp shifted = below_maximum(widen(x), axes);
  // The greatest elements weigh 1 each, which is summed apart so that it does not swamp tiny weights.
  const UOp ones = cast(equal(shifted, scalar_like(shifted, 0)), shifted.dtype());
  const UOp excess = sum(unary(Op::Exp, shifted) - ones, axes, true) + plus(sum(ones, axes, true), -1);
  return astype(subtract(shifted, log1p(excess)), x.dtype());
}

UOp log_sum_exp(UOp x, const Ints& axes) {
  const UOp greatest = unary(Op::Detach, amax(widen(x), axes, true));
  // Shifting by an infinity would give NaN.
  const UOp finite = less_than(unary(Op::Abs, greatest), scalar_like(greatest, INFINITY));
  const UOp shift = select(finite, greatest, scalar_like(greatest, 0));
  const UOp total = sum(unary(Op::Exp, subtract(widen(x), shift)), axes, true);
  return astype(unary(Op::Log, total) + shift, x.dtype());
}

Standardized standardize(UOp x, const Ints& axes, double epsilon) {
  const UOp centre = mean(widen(x), axes, true);
  const UOp centred = subtract(widen(x), centre);
  const UOp inverse = inverse_root(mean(centred * centred, axes, true), epsilon);
  return {multiply(centred, inverse), centre, inverse};
}

UOp affine(UOp values, UOp scale, UOp bias, DType type) {
  UOp result = multiply(values, astype(scale, values.dtype()));
  if (bias) result = add(result, astype(bias, values.dtype()));
  if (result.sizes() != values.sizes()) fail("the scale or bias is larger than {}", type_of(values));
  return astype(result, type);
}

UOp layer_norm(UOp x, UOp scale, UOp bias, const Ints& axes, double epsilon) {
  return affine(standardize(x, axes, epsilon).values, scale, bias, x.dtype());
}

UOp rms_norm(UOp x, UOp scale, const Ints& axes, double epsilon) {
  const UOp wide = widen(x);
  return affine(multiply(wide, inverse_root(mean(wide * wide, axes, true), epsilon)), scale, {}, x.dtype());
}

UOp per_channel(UOp vector, UOp x) {
  if (vector.sizes() != Sizes{size_of(x, 1)}) {
    fail("{} does not hold one value for each channel of {}", type_of(vector), type_of(x));
  }
  return along_axis(vector, 1, rank(x));
}

UOp batch_norm(UOp x, UOp scale, UOp bias, UOp mean, UOp variance, double epsilon) {
  const UOp wide = widen(x);
  const auto laid_out = [&](UOp vector) { return per_channel(astype(vector, wide.dtype()), x); };
  const UOp factor = laid_out(scale) * inverse_root(laid_out(variance), epsilon);
  return affine(wide, factor, laid_out(bias) - laid_out(mean) * factor, x.dtype());
}

}  // namespace tenet::ops
