#pragma once

#include "backends/renderer.h"
#include "passes/opt/optimize.h"

namespace tenet {

/// Everything that a runtime needs to know to build and launch one kernel.
struct ProgramSpec {
  enum class Launch : uint8_t { Serial, Threads };

  std::string name;
  std::string device;
  std::string source;
  UOp linear;
  std::vector<Action> actions;  ///< what made its loops, from the kernel that the schedule gave
  Ints reads;                   ///< argument positions, ascending
  Ints writes;
  UOp core_id;                ///< the Var that tells each task which it is; null for a serial launch
  int64_t scratch_bytes = 0;  ///< of each thread
  double operations = 0;      ///< estimated arithmetic on elements; a multiply-add counts as two
  int64_t bytes = 0;          ///< estimated traffic: the sizes of the arguments that it touches

  Launch launch() const { return core_id ? Launch::Threads : Launch::Serial; }
  /// The number of tasks. They are independent, and may run in any order.
  int64_t global_size() const { return core_id ? static_cast<int64_t>(core_id.facts().hi) + 1 : 1; }
};

/// Lowers and renders a kernel.
ProgramSpec get_program(const OptimizedKernel& kernel, std::string name, const Renderer& renderer,
                        PassContext& context);

/// All but the source and the linear program, as lines of text.
std::string describe(const ProgramSpec& program);

}  // namespace tenet
