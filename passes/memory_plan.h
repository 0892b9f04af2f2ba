#pragma once

#include "ir/core/traverse.h"
#include "passes/kernel.h"

namespace tenet {

/// When each call of a kernel graph runs, and which buffers share memory.
struct MemoryPlan {
  UOps once;       ///< the calls that write constant buffers, in order; they precede the first run
  UOps every_run;  ///< the other calls, in order
  /// Where in the arena each buffer starts that is dead between runs, in bytes, aligned like an Array.
  /// Params, Data, constant buffers and results are not here: each has memory of its own.
  std::unordered_map<UOp, int64_t> offsets;
  int64_t arena_bytes = 0;
};

/// A buffer is live from the first call that writes it to the last that takes it, in any of its states.
MemoryPlan plan_memory(UOp kernel_graph);

}  // namespace tenet
