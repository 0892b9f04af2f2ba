#pragma once

// Reading and writing at positions that a tensor holds. A negative position counts from the end. Beyond
// that range, a read gives 0 and a write does nothing.

#include "ir/core/build.h"

namespace tenet::ops {

/// With `size` added to the negative ones.
UOp counted_from_front(UOp positions, const Size& size);

/// NumPy's take: the axis is replaced by the axes of `positions`.
UOp take(UOp x, UOp positions, int64_t axis);

/// One element of `x` for each of `positions`, which has the same rank and is no larger on the other axes.
UOp gather(UOp x, UOp positions, int64_t axis);

/// `x` with `updates` written where `gather` would read them. Of duplicates, the last wins.
UOp scatter(UOp x, UOp positions, UOp updates, int64_t axis);

/// Reverses the first `lengths` elements along the axis. `lengths` is i64, and broadcasts with `x`.
UOp reverse_prefixes(UOp x, int64_t axis, UOp lengths);

/// The i64 positions of the first `count` true elements of a vector of bools.
UOp true_positions(UOp mask, int64_t count);

/// The coordinates, in a tensor of this shape, of row-major positions: one tensor for each axis.
UOps coordinates_in(const Shape& shape, UOp positions);

}  // namespace tenet::ops
