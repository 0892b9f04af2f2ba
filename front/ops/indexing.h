#pragma once

// Reading and writing at positions that a tensor holds. A negative position counts from the end. Beyond
// that range, a read gives 0 and a write does nothing.

#include "ir/build.h"

namespace tenet::ops {

/// NumPy's take: the axis is replaced by the axes of `positions`.
UOp take(UOp x, UOp positions, int64_t axis);

/// One element of `x` for each of `positions`, which has the same rank and is no larger on the other axes.
UOp gather(UOp x, UOp positions, int64_t axis);

/// `x` with `updates` written where `gather` would read them. Of duplicates, the last wins.
UOp scatter(UOp x, UOp positions, UOp updates, int64_t axis);

}  // namespace tenet::ops
