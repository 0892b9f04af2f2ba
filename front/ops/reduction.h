#pragma once

// Reductions. Each removes its axes, or with `keepdims` leaves them at size 1. No axes means no change.

#include <functional>

#include "ir/core/build.h"

namespace tenet::ops {

UOp reduce(ReduceKind kind, UOp x, const Ints& axes, bool keepdims = false);

inline UOp sum(UOp x, const Ints& axes, bool keepdims = false) {
  return reduce(ReduceKind::Sum, x, axes, keepdims);
}
inline UOp amax(UOp x, const Ints& axes, bool keepdims = false) {
  return reduce(ReduceKind::Maximum, x, axes, keepdims);
}
inline UOp amin(UOp x, const Ints& axes, bool keepdims = false) {
  return reduce(ReduceKind::Minimum, x, axes, keepdims);
}

/// The sum divided by the count. An integer mean rounds toward zero.
UOp mean(UOp x, const Ints& axes, bool keepdims = false);

/// The p-norm of floats, for an `order` of at least 1, over the elements that `total` sums. A norm of 0 has a
/// gradient of 0.
UOp p_norm(UOp x, int64_t order, const std::function<UOp(UOp)>& total);

/// The i64 position of the first NaN, or else of the first Maximum or Minimum. The axis may not be empty.
UOp position_of_extreme(ReduceKind kind, UOp x, int64_t axis, bool keepdims = false);
inline UOp argmax(UOp x, int64_t axis, bool keepdims = false) {
  return position_of_extreme(ReduceKind::Maximum, x, axis, keepdims);
}

/// Running reductions along an axis, each in index order. An axis of floats that is longer than 1024 is cut
/// into blocks of 64, and each result is that of the blocks before it merged with that within its own.
UOp running(ReduceKind kind, UOp x, int64_t axis);
inline UOp cumsum(UOp x, int64_t axis) { return running(ReduceKind::Sum, x, axis); }
/// Whether `cumsum_by_scan` gives the same bits, and has enough to do in each step to be faster.
bool suits_a_scan(UOp x, int64_t axis);
UOp cumsum_by_scan(UOp x, int64_t axis);

/// The sum over the last `count` axes of the product of `a` and `b`, which broadcast together. Widen the
/// operands first.
UOp contract(UOp a, UOp b, int64_t count, Op product = Op::Mul);

/// NumPy's matmul, with its treatment of vectors and batch axes. f16 and bf16 are multiplied in f32.
UOp matmul(UOp a, UOp b);

}  // namespace tenet::ops
