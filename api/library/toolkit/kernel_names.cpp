#include "api/library/toolkit/kernel_names.h"

#include <algorithm>

#include "backends/driver/program.h"

namespace tenet::api {

void KernelNamer::kernel_rendered(UOp kernel, const ProgramSpec& program) {
  positions_[kernel] = kernels_.size();
  kernels_.push_back({program.name, {}});
}

void KernelNamer::memory_planned(UOp kernel_graph, const MemoryPlan& plan) {
  const ByCall of_call = origins_of_calls(kernel_graph);
  std::unordered_map<UOp, std::vector<Origin>> of_kernel;
  // The calls that are timed come first.
  for (const UOps* calls : {&plan.every_run, &plan.once}) {
    for (const UOp call : *calls) std::ranges::copy(of_call.at(call), std::back_inserter(of_kernel[call[0]]));
  }
  for (const auto& [kernel, position] : positions_) kernels_[position].nodes = model_nodes(of_kernel[kernel]);
  positions_.clear();
}

std::vector<ModelNode> model_nodes(std::span<const Origin> origins) {
  std::vector<ModelNode> nodes;
  std::set<Origin> seen;
  for (const Origin& origin : origins) {
    if (seen.insert(origin).second) nodes.push_back({origin.name, origin.op});
  }
  return nodes;
}

}  // namespace tenet::api
