#pragma once

// The mechanics of the loop actions. Each gives the new kernel; actions.cpp checks that it is legal.

#include <functional>

#include "ir/core/node.h"

namespace tenet {

/// The inner loop gets the kernel's first fresh id.
UOp split_loop(UOp kernel, UOp range, int64_t amount);
UOp merge_loops(UOp kernel, UOp outer, UOp inner);
UOp reorder_loops(UOp kernel, const UOps& order);
UOp peel_loop(UOp kernel, UOp range);
UOp factor_loop(UOp kernel, UOp range);
UOp assign_role(UOp kernel, UOp range, Role role);
UOp stage_value(UOp kernel, UOp value, const UOps& ranges);
/// Makes a Stage hold its contents for all trips of `ranges`, as further outer axes.
UOp widen_stage(UOp kernel, UOp stage, const UOps& ranges);
/// Replaces each End or Fold that closes `range`.
UOp edit_binders(UOp kernel, UOp range, const std::function<UOp(UOp binder)>& edit);

}  // namespace tenet
