#pragma once

// Sorting, and what is built on it. A long symbolic axis is sorted by a loop.

#include "ir/core/build.h"

namespace tenet::ops {

/// The i64 positions that sort `x` along the axis. Equal elements keep their order, the two zeros are equal,
/// and NaN is the greatest value.
UOp argsort(UOp x, int64_t axis, bool descending = false);

/// The first `count` positions of that order.
UOp first_in_order(UOp x, int64_t axis, const Size& count, bool descending);

/// The positions that undo `order`, a permutation along the axis.
UOp inverse_order(UOp order, int64_t axis);

/// As `scatter`, but each update is merged with what is there by `op`, which must be associative. The
/// positions may have size 1 on other axes. The updates for one place are merged with each other first, as a
/// tree.
UOp scatter_merging(Op op, UOp x, UOp positions, UOp updates, int64_t axis);

/// Zeros of these sizes, with each update added where Op::Scatter would write it. Its sizes may be symbolic.
UOp scatter_sum(const Sizes& sizes, UOp positions, UOp updates, int64_t axis);

}  // namespace tenet::ops
