#include "backends/driver/engine.h"

#include <algorithm>

#include "backends/devices/executable.h"
#include "backends/driver/compile_cache.h"
#include "backends/driver/control_flow.h"
#include "backends/driver/evaluation.h"
#include "backends/driver/pipeline.h"
#include "backends/runtime/host.h"
#include "ir/core/control.h"
#include "passes/control_plan.h"
#include "passes/devices/place.h"
#include "passes/fusion/registry.h"

namespace tenet {

std::vector<KernelTime> Executable::profile(const Inputs& /*inputs*/) {
  fail("this back end has no kernels to profile");
}

Target target_of(const CompileOptions& options) {
  Target target = options.target                  ? *options.target
                  : options.backend == kEvaluator ? host_target(options.threads)
                                                  : backend_of(options)->target(options.threads);
  if (!options.target && options.backend == kEvaluator) target.ops[{Op::Dot2, DType::I32}] = Support::Native;
  for (const std::string& name : options.disabled_fusions)
    target.fusions[std::string(fusion_named(name).name)] = Support::Decomposed;
  return target;
}

std::unique_ptr<Executable> compile(UOp sink, const CompileOptions& options) {
  check_program(sink);
  if (options.backend == kEvaluator) return load_on_evaluator(sink, options.cancellation);
  if (devices::uses_devices(sink)) return load_on_devices(sink, plan_for(sink, options), options);
  if (has_control_flow(sink)) return load_in_pieces(sink, options);
  const std::shared_ptr<const Backend> backend = backend_of(options);
  return backend->instantiate(sink, image_for(sink, *backend, options), options);
}

Rendering render(UOp sink, const Renderer& renderer, const CompileOptions& options) {
  check_program(sink);
  return Pipeline(sink, options).rendered(renderer);
}

std::vector<ProgramSpec> get_programs(UOp sink, const CompileOptions& options) {
  check_program(sink);
  std::vector<ProgramSpec> programs;
  if (devices::uses_devices(sink)) {
    const devices::Plan plan = plan_for(sink, options);
    for (const devices::Plan::Round& round : plan.rounds) {
      for (const devices::Plan::Step& step : round.steps) {
        std::ranges::move(get_programs(step.sink, options_for_device(options, plan, step.device)),
                          std::back_inserter(programs));
      }
    }
    return programs;
  }
  if (has_control_flow(sink)) {
    for (size_t position = 0; const ControlPlan::Piece& piece : plan_control(sink).pieces)
      std::ranges::move(get_programs(piece.sink, options_for_piece(options, position++)),
                        std::back_inserter(programs));
    return programs;
  }
  const std::shared_ptr<const Backend> backend = backend_of(options);
  for (auto& [kernel, program] : render(sink, backend->renderer(), options).programs)
    programs.push_back(std::move(program));
  return programs;
}

}  // namespace tenet
