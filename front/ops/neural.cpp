#include "front/ops/neural.h"

#include <cmath>

#include "front/ops/reduction.h"
#include "ir/core/typing.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::ops {
namespace {

/// A named op that runs along one axis, here made of these neighbours.
UOp along_merged(std::string name, UOp x, const Ints& axes) {
  const int64_t first = resolve_axis(axes.front(), rank(x));
  UOp merged = x;
  for (size_t count = 1; count < axes.size(); ++count) merged = merge_with_next(merged, first);
  return view(call_named(std::move(name), {merged}, {{first}}), x.sizes());
}

/// The call is widened, since a half float may not hold the epsilon.
UOp normalized(std::string name, UOp x, const Ints& axes, double epsilon) {
  Ints marks(rank(x));
  for (const int64_t axis : resolve_axes(axes, rank(x))) marks[axis] = 1;
  const UOp wide = widen(x);
  return call_named(std::move(name), {wide, scalar_like(wide, epsilon)}, {marks});
}

}  // namespace

UOp leaky_relu(UOp x, UOp slope) {
  if (rank(slope) == 0) return call_named("leaky_relu", {x, slope});
  const Sizes sizes = broadcast_sizes(x.sizes(), slope.sizes());
  return call_named("prelu", {broadcast_to_sizes(x, sizes), broadcast_to_sizes(slope, sizes)});
}

UOp softmax(UOp x, const Ints& axes) { return along_merged("softmax", x, axes); }

UOp log_softmax(UOp x, const Ints& axes) { return along_merged("log_softmax", x, axes); }

UOp log_sum_exp(UOp x, const Ints& axes) {
  const UOp greatest = unary(Op::Detach, amax(widen(x), axes, true));
  // Shifting by an infinity would give NaN.
  const UOp finite = less_than(unary(Op::Abs, greatest), scalar_like(greatest, INFINITY));
  const UOp shift = select(finite, greatest, scalar_like(greatest, 0));
  const UOp total = sum(unary(Op::Exp, subtract(widen(x), shift)), axes, true);
  return astype(unary(Op::Log, total) + shift, x.dtype());
}

UOp standardize(UOp x, const Ints& axes, double epsilon) {
  return normalized("layer_norm", x, axes, epsilon);
}

UOp affine(UOp values, UOp scale, UOp bias, DType type) {
  UOp result = multiply(values, astype(scale, values.dtype()));
  if (bias) result = add(result, astype(bias, values.dtype()));
  if (result.sizes() != values.sizes()) fail("the scale or bias is larger than {}", type_of(values));
  return astype(result, type);
}

UOp layer_norm(UOp x, UOp scale, UOp bias, const Ints& axes, double epsilon) {
  return affine(standardize(x, axes, epsilon), scale, bias, x.dtype());
}

UOp rms_norm(UOp x, UOp scale, const Ints& axes, double epsilon) {
  return affine(normalized("rms_norm", x, axes, epsilon), scale, {}, x.dtype());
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
  return astype(call_named("batch_norm", {wide, laid_out(scale), laid_out(bias), laid_out(mean),
                                          laid_out(variance), scalar_like(wide, epsilon)}),
                x.dtype());
}

}  // namespace tenet::ops
