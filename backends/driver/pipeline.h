#pragma once

// The order of a compilation's passes, for `compile` and `emit`.

#include "backends/driver/backend.h"
#include "backends/driver/engine.h"
#include "backends/driver/program.h"
#include "passes/devices/steps.h"
#include "passes/schedule/schedule.h"

namespace tenet {

/// Throws InputError for the evaluator, and MissingError if the back end is not available.
std::shared_ptr<const Backend> backend_of(const CompileOptions& options);

/// Cuts a program that uses several devices into programs that each use one.
devices::Plan plan_for(UOp sink, const CompileOptions& options);

/// The stages of one compilation for one device. Each runs those before it.
class Pipeline {
 public:
  Pipeline(UOp sink, const CompileOptions& options);

  Schedule scheduled_until(const SchedulePass& last);
  UOp scheduled();
  /// The same for a Stage::Tensor program, with the place of each tensor that is kept in memory.
  KernelizeMap kernelized();
  OptimizedGraph optimized();
  Rendering rendered(const Renderer& renderer);

 private:
  void link_naming_nodes(UOp kernel_graph);

  UOp sink_;
  const Origins* origins_;
  std::string kernel_prefix_;
  ActionChooser choose_;
  PassContext context_;
};

}  // namespace tenet
