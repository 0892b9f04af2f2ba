#pragma once

// Reading and writing at positions that a tensor holds. A negative position counts from the end. Beyond
// that range, a read gives 0 and a write does nothing.

#include "ir/core/build.h"
#include "ir/program/checks.h"

namespace tenet::ops {

/// With `size` added to the negative ones.
UOp counted_from_front(UOp positions, const Size& size);

/// That `least <= x <= greatest` for each of the integers `x`. One that no i64 holds is shown as the
/// greatest.
Requirement all_within(UOp x, const Size& least, const Size& greatest);

/// NumPy's take: the axis is replaced by the axes of `positions`.
UOp take(UOp x, UOp positions, int64_t axis);

/// One element of `x` for each of `positions`, which has the same rank and is no larger on the other axes.
UOp gather(UOp x, UOp positions, int64_t axis);

/// `x` with `updates` written where `gather` would read them. Of duplicates, the last wins.
UOp scatter(UOp x, UOp positions, UOp updates, int64_t axis);

/// Reverses the first `lengths` elements along the axis. `lengths` is i64, and broadcasts with `x`.
UOp reverse_prefixes(UOp x, int64_t axis, UOp lengths);

}  // namespace tenet::ops
