#pragma once

#include "backends/driver/renderer.h"
#include "backends/runtime/launch.h"
#include "passes/memory_plan.h"
#include "passes/opt/optimize.h"

namespace tenet {

/// Everything that a runtime needs to know to build and launch one kernel. Its LaunchSpec is the part that
/// outlives the Graph.
struct ProgramSpec : LaunchSpec {
  std::string device;
  std::string source;
  UOp linear;
  std::vector<Action> actions;  ///< what made its loops, from the kernel that the schedule gave
  Ints reads;                   ///< argument positions, ascending
  Ints writes;
  UOp core_id;  ///< the Var that tells each task which it is; null for a serial launch
};

/// A whole program, taken as far as source text.
struct Rendering {
  UOp kernel_graph;  ///< optimised
  MemoryPlan plan;
  /// Each distinct kernel, in the order of their first calls.
  std::vector<std::pair<UOp, ProgramSpec>> programs;
};

/// Lowers and renders a kernel.
ProgramSpec get_program(const OptimizedKernel& kernel, std::string name, const Renderer& renderer,
                        PassContext& context);

/// Every field, as lines of text.
std::string describe(const ProgramSpec& program);

}  // namespace tenet
