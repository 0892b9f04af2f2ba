#include "backends/engine.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "backends/cache/compile_cache.h"
#include "backends/cpu/executable.h"
#include "backends/cpu/host.h"
#include "backends/evaluation.h"
#include "backends/llvm/jit.h"
#include "backends/llvm/renderer.h"
#include "ir/text.h"
#include "passes/fusion/registry.h"
#include "passes/kernel.h"
#include "passes/link.h"
#include "passes/observer.h"
#include "passes/schedule/schedule.h"

namespace tenet {
namespace {

/// Weights would bury the rest of a dump.
constexpr PrintOptions kBrief{.longest_data = 64};

/// Setting LLVM up costs about as much as compiling a tenth of this, so small kernels share a module.
constexpr size_t kModuleBytes = 20'000;

/// The longest come first, so that no core is left with one at the end.
std::vector<std::string> join_into_modules(std::span<const std::pair<UOp, ProgramSpec>> programs) {
  std::vector<std::string> modules;
  for (const auto& [kernel, program] : programs) {
    if (modules.empty() || modules.back().size() > kModuleBytes) modules.emplace_back();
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

/// The stages of one compilation. Each runs those before it.
class Pipeline {
 public:
  Pipeline(UOp sink, const CompileOptions& options)
      : sink_(sink),
        choose_(options.random_actions ? random_actions(*options.random_actions) : apply_heuristic),
        context_({.target = target_of(options),
                  .licences = granted_by(options.math),
                  .extra_rules = options.extra_rules,
                  .disabled_rules = options.disabled_rules,
                  .observers = options.observers,
                  .check_stages = options.check_stages}) {
    if (options.backend == "eval")
      fail("the evaluator runs a program as written, so its only stage is `tensor`");
  }

  Schedule scheduled_until(const SchedulePass& last) { return schedule_until(last.name, sink_, context_); }
  UOp scheduled() { return get_kernel_graph(sink_, context_); }

  OptimizedGraph optimized() {
    const UOp kernel_graph = scheduled();
    link(kernel_graph, context_);
    return optimize_kernels(kernel_graph, choose_, context_);
  }

  /// One for each distinct kernel, with the kernel, in the order of their first calls.
  std::vector<std::pair<UOp, ProgramSpec>> programs(const OptimizedGraph& graph) {
    std::vector<std::pair<UOp, ProgramSpec>> result;
    NodeSet seen;
    for (const UOp call : calls_of(graph.kernel_graph)) {
      if (!seen.insert(call[0]).second) continue;
      std::string name =
          fmt::format("kernel{}_{}_{}", result.size(), call[1].dtype(), fmt::join(call[1].shape(), "x"));
      result.emplace_back(call[0],
                          get_program(graph.kernels.at(call[0]), std::move(name), LlvmRenderer(), context_));
    }
    return result;
  }

  /// An image that lacks its objects, and the modules to make them of.
  std::pair<Image, std::vector<std::string>> rendered() {
    const OptimizedGraph graph = optimized();
    const std::vector<std::pair<UOp, ProgramSpec>> list = programs(graph);
    const MemoryPlan plan = plan_memory(graph.kernel_graph);
    context_.notify(&Observer::memory_planned, graph.kernel_graph, plan);
    return {image_of(Leaves(sink_), graph.kernel_graph, plan, list), join_into_modules(list)};
  }

 private:
  UOp sink_;
  ActionChooser choose_;
  PassContext context_;
};

Image image_for(UOp sink, const CompileOptions& options) {
  const CompileCache cache(sink, options, target_of(options));
  if (std::optional<Image> kept = cache.find_image()) return std::move(*kept);
  auto [image, modules] = Pipeline(sink, options).rendered();
  image.objects = cache.objects_of(modules);
  cache.keep(image);
  return std::move(image);
}

void check_request(UOp sink, const CompileOptions& options) {
  const std::vector<std::string> backends = available_backends();
  if (std::ranges::count(backends, options.backend) == 0) {
    fail<MissingError>("this build has no `{}` back end; it has {}", options.backend,
                       fmt::join(backends, " and "));
  }
  check_stage(sink, Stage::Tensor);
}

std::string print_stage(const ProgramSpec& program, std::string_view stage) {
  if (stage == "linear") return fmt::format("# {}\n{}", program.name, print_program(program.linear));
  if (stage == "source") return program.source;
  return stage == "assembly" ? host_assembly(program.source) : describe(program);
}

}  // namespace

std::vector<std::string> available_backends() { return {"eval", "llvm"}; }

Target target_of(const CompileOptions& options) {
  Target target = options.target.value_or(host_target(options.threads));
  for (const std::string& name : options.disabled_fusions)
    target.fusions[std::string(fusion_named(name).name)] = Support::Decomposed;
  return target;
}

std::unique_ptr<Executable> compile(UOp sink, const CompileOptions& options) {
  check_request(sink, options);
  if (options.backend == "eval") return load_on_evaluator(sink);
  return load_on_cpu(sink, image_for(sink, options), target_of(options).cores);
}

std::vector<ProgramSpec> get_programs(UOp sink, const CompileOptions& options) {
  check_request(sink, options);
  Pipeline pipeline(sink, options);
  std::vector<ProgramSpec> programs;
  for (auto& [kernel, program] : pipeline.programs(pipeline.optimized()))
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
  check_request(sink, options);
  if (std::ranges::count(emit_stages(), stage) == 0) {
    fail("there is no stage `{}`; the stages are {}", stage, fmt::join(emit_stages(), ", "));
  }
  if (stage == "tensor") return print_program(sink);
  Pipeline pipeline(sink, options);
  for (const SchedulePass& pass : schedule_passes()) {
    if (stage == stage_after(pass)) return print_schedule(pipeline.scheduled_until(pass));
  }
  if (stage == "kernel-graph") return print_program(pipeline.scheduled(), kBrief);
  const OptimizedGraph graph = pipeline.optimized();
  if (stage == "optimized") return print_program(graph.kernel_graph, kBrief);
  std::string text;
  for (const auto& [kernel, program] : pipeline.programs(graph))
    text += (text.empty() ? "" : "\n") + print_stage(program, stage);
  return text;
}

}  // namespace tenet
