#pragma once

#include "ir/core/traverse.h"

namespace tenet {

/// Puts a kernel in the order in which it runs. Each value goes in the outermost loop that can hold it,
/// folds over the same ranges share their loops, and parallel loops become the tasks of `core_id`.
/// Trips and tasks that conditions on size variables leave with nothing to do are skipped, in the forms that
/// passes/codegen/linear.h reads. The kernel has Addresses in place of Indexes, no vector loops, and unrolled
/// loops only in Folds. Lane and Warp loops become the threads of a group, which all take the same branches.
UOp linearize(UOp kernel);

/// For each trip of a binder's unrolled loops, in order, the value of each of those loops.
std::vector<NodeMap> unrolled_trips(UOp binder);

}  // namespace tenet
