#pragma once

// How the parallel loops of a kernel become numbered tasks.

#include "passes/codegen/loop_guards.h"

namespace tenet {

/// The tasks of one nest. They cover the live trips of its parallel loops, in row-major order.
struct Tasks {
  UOps ranges;
  UOps trips;  ///< of each range; like `count`, made of constants and size variables
  UOp count;
  int64_t most;      ///< the count with no loop shortened
  LoopGuards known;  ///< what holds in every task

  /// `guards` hold wherever the nest stores anything.
  Tasks(UOp nest, const LoopGuards& guards);

  /// The value of each range in the task that has this number.
  UOps counters(UOp task) const;
};

/// `a + b`, as one constant if both are.
UOp sum_of_counts(UOp a, UOp b);

}  // namespace tenet
