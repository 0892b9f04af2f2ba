#pragma once

#include "ir/traverse.h"
#include "passes/kernel.h"

namespace tenet {

/// Which block of memory each buffer lives in. Buffers that are never live together may share one.
struct MemoryPlan {
  Ints block_bytes;
  std::unordered_map<UOp, size_t> block_of;
};

/// Plans the buffers that `calls` write, other than those in `kept`, for the calls running in this order.
MemoryPlan plan_memory(std::span<const UOp> calls, const NodeSet& kept);

}  // namespace tenet
