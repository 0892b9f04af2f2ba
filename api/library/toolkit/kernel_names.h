#pragma once

#include <tenet/driver.h>

#include "passes/origin_tracker.h"

namespace tenet::api {

/// Watches one compilation, and finds the model's nodes behind each of its kernels.
class KernelNamer final : public OriginTracker {
 public:
  using OriginTracker::OriginTracker;

  /// In the order of their first calls. They refer to no Graph.
  const std::vector<KernelNodes>& kernels() const { return kernels_; }

  void kernel_rendered(UOp kernel, const ProgramSpec& program) override;
  void memory_planned(UOp kernel_graph, const MemoryPlan& plan) override;

 private:
  std::vector<KernelNodes> kernels_;
  std::unordered_map<UOp, size_t> positions_;
};

/// Without repeats.
std::vector<ModelNode> model_nodes(std::span<const Origin> origins);

}  // namespace tenet::api
