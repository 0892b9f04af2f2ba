#include "backends/engine.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "backends/cache/compile_cache.h"
#include "backends/cpu/chips.h"
#include "backends/cpu/host.h"
#include "backends/devices/executable.h"
#include "backends/devices/transport.h"
#include "backends/evaluation.h"
#include "backends/tuning.h"
#include "ir/text.h"
#include "passes/devices/place.h"
#include "passes/fusion/registry.h"
#include "passes/kernel.h"
#include "passes/link.h"
#include "passes/observer.h"
#include "passes/schedule/schedule.h"

namespace tenet {
namespace {

const Registry& registry_of(const CompileOptions& options) {
  static const Registry kBuiltIn;
  return options.registry ? *options.registry : kBuiltIn;
}

std::shared_ptr<const Backend> backend_of(const CompileOptions& options) {
  if (options.backend == kEvaluator)
    fail("the evaluator runs a program as written, so its only stage is `tensor`");
  if (options.cpu != kHostCpu && uses_gpu(options))
    fail("the back end `{}` compiles for no CPU", options.backend);
  std::shared_ptr<const Backend> registered = registry_of(options).at(options.backend, options.gpu);
  return options.cpu == kHostCpu ? registered : registered->for_chip(chip_named(options.cpu));
}

/// Small kernels share a module. The longest come first, so that no core is left with one at the end.
std::vector<std::string> join_into_modules(const Rendering& rendering, size_t module_bytes) {
  std::vector<std::string> modules;
  for (const auto& [kernel, program] : rendering.programs) {
    if (modules.empty() || modules.back().size() > module_bytes) modules.emplace_back();
    modules.back() += program.source;
  }
  std::ranges::stable_sort(modules, std::greater(), &std::string::size);
  return modules;
}

/// The name by which `emit` knows a pass of the schedule.
std::string stage_after(const SchedulePass& pass) {
  std::string stage(pass.name);
  std::ranges::replace(stage, '_', '-');
  return stage;
}

PassOptions passes_of(const CompileOptions& options) {
  return {.target = target_of(options),
          .licences = granted_by(options.math),
          .extra_rules = options.extra_rules,
          .disabled_rules = options.disabled_rules,
          .observers = options.observers,
          .check_stages = options.check_stages,
          .allreduce = options.allreduce};
}

ActionChooser chooser_of(const CompileOptions& options) {
  if (options.actions) return scripted_actions(parse_actions(*options.actions));
  if (options.random_actions) return random_actions(*options.random_actions);
  if (options.beam > 0 && is_simulated(options))
    fail("a search times kernels, and the simulator's times are not a GPU's");
  if (options.beam > 0) return searched_actions(options, *backend_of(options), passes_of(options));
  return apply_heuristic;
}

void check_program(UOp sink) { check_stage(sink, is_scheduled(sink) ? Stage::KernelGraph : Stage::Tensor); }

/// The stages of one compilation. Each runs those before it.
class Pipeline {
 public:
  Pipeline(UOp sink, const CompileOptions& options)
      : sink_(sink), choose_(chooser_of(options)), context_(passes_of(options)) {}

  Schedule scheduled_until(const SchedulePass& last) {
    check_stage(sink_, Stage::Tensor);
    return schedule_until(last.name, sink_, context_);
  }

  UOp scheduled() {
    if (!is_scheduled(sink_)) return get_kernel_graph(sink_, context_);
    const auto simplify = [&](UOp node, std::span<const UOp> sources) {
      UOps parts(sources.begin(), sources.end());
      if (node.op() == Op::Call) parts[0] = context_.simplify(parts[0]);
      return node.with_sources(parts);
    };
    const UOp simplified =
        transform(sink_, simplify, [&](UOp node) { return node == sink_ || node.op() != Op::Sink; });
    return context_.checked("simplify", simplified, Stage::KernelGraph);
  }

  OptimizedGraph optimized() {
    const UOp kernel_graph = scheduled();
    link(kernel_graph, context_);
    context_.notify(&Observer::linked);
    return optimize_kernels(kernel_graph, choose_, context_);
  }

  Rendering rendered(const Renderer& renderer) {
    const OptimizedGraph graph = optimized();
    Rendering result{graph.kernel_graph};
    NodeSet seen;
    for (const UOp call : calls_of(graph.kernel_graph)) {
      if (!seen.insert(call[0]).second) continue;
      std::string name = fmt::format("kernel{}_{}_{}", result.programs.size(), call[1].dtype(),
                                     fmt::join(call[1].shape(), "x"));
      result.programs.emplace_back(
          call[0], get_program(graph.kernels.at(call[0]), std::move(name), renderer, context_));
      context_.notify(&Observer::kernel_rendered, call[0], result.programs.back().second);
    }
    result.plan = plan_memory(graph.kernel_graph);
    context_.notify(&Observer::memory_planned, graph.kernel_graph, result.plan);
    return result;
  }

 private:
  UOp sink_;
  ActionChooser choose_;
  PassContext context_;
};

devices::Plan plan_for(UOp sink, const CompileOptions& options) {
  PassContext context(passes_of(options));
  Ints ranks(options.transport ? options.transport->size() : 0);
  std::iota(ranks.begin(), ranks.end(), 0);
  const UOp placed = devices::placed(sink, context, ranks);
  return devices::plan_steps(ranks.empty() ? context.checked("place_on_devices", placed, Stage::Tensor)
                                           : placed);
}

/// Each step at that stage, after the copies that it waits for.
std::string emit_steps(UOp sink, std::string_view stage, const CompileOptions& options) {
  const devices::Plan plan = plan_for(sink, options);
  const auto described = [&](size_t value) {
    return fmt::format("{} on device {}", print_expression(plan.values[value].param),
                       plan.values[value].device);
  };
  std::string text;
  for (const auto& [value, source] : plan.feeds)
    text += fmt::format("# {} is {}\n", described(value), print_expression(source));
  for (const auto& [transfers, steps] : plan.rounds) {
    for (const auto [from, to] : transfers)
      text += fmt::format("# copy {} to {}\n", described(from), described(to));
    for (const devices::Plan::Step& step : steps) {
      text += fmt::format("\n# on device {}\n{}\n", step.device,
                          emit(step.sink, stage, options_for_device(options, plan, step.device)));
    }
  }
  for (size_t i = 0; i < sink.sources().size(); ++i)
    text += fmt::format("# output {:?} is {}\n", sink.arg_as<Names>()[i], described(plan.results[i]));
  return text;
}

Image image_for(UOp sink, const Backend& backend, const CompileOptions& options) {
  const CompileCache cache(sink, options, backend, target_of(options));
  if (std::optional<Image> kept = cache.find_image()) return std::move(*kept);
  const Rendering rendering = Pipeline(sink, options).rendered(backend.renderer());
  Image image = image_of(Leaves(sink), rendering);
  image.objects = cache.objects_of(join_into_modules(rendering, backend.module_bytes()));
  cache.keep(image);
  return image;
}

std::string print_stage(const ProgramSpec& program, std::string_view stage, const Backend& backend) {
  if (stage == "linear") return fmt::format("# {}\n{}", program.name, print_program(program.linear));
  if (stage == "source") return program.source;
  return stage == "assembly" ? backend.assembly(program.source) : describe(program);
}

}  // namespace

std::vector<KernelTime> Executable::profile(const Inputs& /*inputs*/) {
  fail("this back end has no kernels to profile");
}

std::vector<std::string> available_backends(const CompileOptions& options) {
  return registry_of(options).available(options.gpu);
}

bool uses_gpu(const CompileOptions& options) { return registry_of(options).uses_gpu(options.backend); }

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
  if (options.backend == kEvaluator) return load_on_evaluator(sink);
  if (devices::uses_devices(sink)) return load_on_devices(sink, plan_for(sink, options), options);
  const std::shared_ptr<const Backend> backend = backend_of(options);
  return backend->instantiate(sink, image_for(sink, *backend, options), options);
}

Rendering render(UOp sink, const Renderer& renderer, const CompileOptions& options) {
  check_program(sink);
  return Pipeline(sink, options).rendered(renderer);
}

std::vector<ProgramSpec> get_programs(UOp sink, const CompileOptions& options) {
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
  const std::shared_ptr<const Backend> backend = backend_of(options);
  for (auto& [kernel, program] : render(sink, backend->renderer(), options).programs)
    programs.push_back(std::move(program));
  return programs;
}

std::vector<std::string> emit_stages() {
  std::vector<std::string> stages{"tensor"};
  std::ranges::transform(schedule_passes(), std::back_inserter(stages), stage_after);
  stages.insert(stages.end(), {"kernel-graph", "optimized", "linear", "source", "spec", "assembly"});
  return stages;
}

std::string emit(UOp sink, std::string_view stage, const CompileOptions& options) {
  check_program(sink);
  if (std::ranges::count(emit_stages(), stage) == 0) {
    fail("there is no stage `{}`; the stages are {}", stage, fmt::join(emit_stages(), ", "));
  }
  if (stage == "tensor") return print_program(sink);
  if (stage != stage_after(schedule_passes()[0]) && devices::uses_devices(sink))
    return emit_steps(sink, stage, options);
  const std::shared_ptr<const Backend> backend = backend_of(options);
  Pipeline pipeline(sink, options);
  for (const SchedulePass& pass : schedule_passes()) {
    if (stage == stage_after(pass)) return print_schedule(pipeline.scheduled_until(pass));
  }
  if (stage == "kernel-graph") return print_program(pipeline.scheduled(), kBrief);
  if (stage == "optimized") return print_program(pipeline.optimized().kernel_graph, kBrief);
  std::string text;
  for (const auto& [kernel, program] : pipeline.rendered(backend->renderer()).programs)
    text += (text.empty() ? "" : "\n") + print_stage(program, stage, *backend);
  return text;
}

}  // namespace tenet
