#include "passes/memory_plan.h"

#include <algorithm>

namespace tenet {

MemoryPlan plan_memory(std::span<const UOp> calls, const NodeSet& kept) {
  NodeMap last_user;
  for (const UOp call : calls) {
    for (const UOp state : call.sources().subspan(1)) last_user[storage_of(state)] = call;
  }

  MemoryPlan plan;
  std::vector<size_t> free_blocks;
  for (const UOp call : calls) {
    const UOp written = storage_of(call[1]);
    if (!kept.contains(written) && !plan.block_of.contains(written)) {
      if (free_blocks.empty()) {
        free_blocks.push_back(plan.block_bytes.size());
        plan.block_bytes.push_back(0);
      }
      const int64_t bytes = byte_count(written);
      // The smallest block that fits, or else the one that has to grow least.
      const auto best = std::ranges::min_element(free_blocks, {}, [&](size_t block) {
        return std::pair(plan.block_bytes[block] < bytes, std::abs(plan.block_bytes[block] - bytes));
      });
      plan.block_of[written] = *best;
      plan.block_bytes[*best] = std::max(plan.block_bytes[*best], bytes);
      free_blocks.erase(best);
    }
    for (const UOp state : call.sources().subspan(1)) {
      const UOp buffer = storage_of(state);
      if (!plan.block_of.contains(buffer) || last_user[buffer] != call) continue;
      free_blocks.push_back(plan.block_of[buffer]);
      last_user[buffer] = UOp();
    }
  }
  return plan;
}

}  // namespace tenet
