#pragma once

#include <mutex>

#include "api/library/toolkit/kernel_names.h"
#include "api/library/toolkit/source.h"
#include "passes/fusion/explain.h"

namespace tenet::api {

/// What the copies of a BoundModel share.
struct BoundState {
  Options options;
  CompileOptions compile;  ///< the same, for the compiler. It points into their rules and `program`.
  Bindings bindings;
  Math math_limit = Math::Fast;  ///< the loosest mode that a Program allows
  double load_seconds = 0;
  Names outputs;
  Names states;

  ForkSafeMutex mutex;  ///< guards the rest
  std::unique_ptr<Graph> graph = std::make_unique<Graph>();
  TensorProgram program;
  Quantization quantization;

  /// The results, and then the findings of the checks.
  UOp whole() const { return with_findings(program.sink, program.checks); }
};

inline BoundState& state_of(const BoundModel& model) {
  return *static_cast<BoundState*>(Access::held(model).get());
}

/// An entry to the library that has the model to itself.
auto with_state(const BoundModel& model, const auto& work) {
  return for_caller([&] {
    const std::scoped_lock lock(state_of(model).mutex);
    return work(state_of(model));
  });
}

/// Frees the Graph, which would keep every weight beside its packed copy, unless another copy needs it.
void free_graph(const BoundModel& model);

/// Runs the passes, whatever the cache holds.
std::vector<KernelNodes> kernels_of(const BoundState& state);

std::vector<FusionDecision> decisions_in(const FusionLog& log);

/// The slowest first. Each call counts with its median time over the runs, of which there is at least one.
std::vector<KernelProfile> time_kernels(Executable& executable, const Inputs& inputs, size_t runs);

}  // namespace tenet::api
