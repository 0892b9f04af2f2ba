#include "backends/driver/pipeline.h"

#include <fmt/ranges.h>

#include <numeric>

#include "backends/devices/transport.h"
#include "backends/runtime/chips.h"
#include "backends/runtime/constant_pool.h"
#include "backends/tuning/tuning.h"
#include "passes/devices/place.h"
#include "passes/kernel_graph.h"
#include "passes/link.h"
#include "passes/origin_tracker.h"

namespace tenet {
namespace {

PassOptions passes_of(const CompileOptions& options) {
  return {.target = target_of(options),
          .licences = granted_by(options.math),
          .extra_rules = options.extra_rules,
          .disabled_rules = options.disabled_rules,
          .observers = options.observers,
          .check_stages = options.check_stages,
          .allreduce = options.allreduce,
          .cancellation = options.cancellation,
          .packed_layouts = options.constants && options.beam == 0 ? &options.constants->layouts() : nullptr};
}

ActionChooser chooser_of(const CompileOptions& options) {
  if (options.actions) {
    return [script = parse_actions(*options.actions)](KernelEditor& editor, const auto& /*constant*/) {
      for (const Action& action : script) editor.try_apply(action);
    };
  }
  if (options.random_actions) return random_actions(*options.random_actions);
  if (options.beam > 0 && is_simulated(options))
    fail("a search times kernels, and the simulator's times are not a GPU's");
  if (options.beam > 0) return searched_actions(options, *backend_of(options), passes_of(options));
  return apply_heuristic;
}

const Registry& registry_of(const CompileOptions& options) {
  static const Registry kBuiltIn;
  return options.registry ? *options.registry : kBuiltIn;
}

}  // namespace

bool uses_gpu(const CompileOptions& options) { return registry_of(options).uses_gpu(options.backend); }

std::shared_ptr<const Backend> backend_of(const CompileOptions& options) {
  if (options.backend == kEvaluator)
    fail("the evaluator runs a program as written, so its only stage is `tensor`");
  if (options.cpu != kHostCpu && uses_gpu(options))
    fail("the back end `{}` compiles for no CPU", options.backend);
  std::shared_ptr<const Backend> registered = registry_of(options).at(options.backend, options.gpu);
  return options.cpu == kHostCpu ? registered : registered->for_chip(chip_named(options.cpu));
}

devices::Plan plan_for(UOp sink, const CompileOptions& options) {
  PassContext context(passes_of(options));
  Ints ranks(options.transport ? options.transport->size() : 0);
  std::iota(ranks.begin(), ranks.end(), 0);
  const UOp placed = devices::placed(sink, context, ranks);
  return devices::plan_steps(ranks.empty() ? context.checked("place_on_devices", placed, Stage::Tensor)
                                           : placed);
}

Pipeline::Pipeline(UOp sink, const CompileOptions& options)
    : sink_(sink),
      origins_(options.origins),
      kernel_prefix_(options.kernel_prefix),
      choose_(chooser_of(options)),
      context_(passes_of(options)) {}

Schedule Pipeline::scheduled_until(const SchedulePass& last) {
  check_stage(sink_, Stage::Tensor);
  return schedule_until(last.name, sink_, context_);
}

UOp Pipeline::scheduled() {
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

KernelizeMap Pipeline::kernelized() { return get_kernelize_map(sink_, context_); }

void Pipeline::link_naming_nodes(UOp kernel_graph) {
  try {
    link(kernel_graph, context_);
  } catch (const InputError&) {
    if (origins_ == nullptr || origins_->empty()) throw;
    // Only a program that is refused pays for following its nodes.
    OriginTracker tracker(*origins_);
    PassOptions options = context_.options();
    options.observers = {&tracker};
    PassContext watched(std::move(options));
    link(get_kernel_graph(sink_, watched), watched, &tracker);
    throw;
  }
}

OptimizedGraph Pipeline::optimized() {
  const UOp kernel_graph = scheduled();
  link_naming_nodes(kernel_graph);
  context_.notify(&Observer::linked);
  return optimize_kernels(kernel_graph, choose_, context_);
}

Rendering Pipeline::rendered(const Renderer& renderer) {
  const OptimizedGraph graph = optimized();
  Rendering result{graph.kernel_graph};
  NodeSet seen;
  for (const UOp call : calls_of(graph.kernel_graph)) {
    if (!seen.insert(call[0]).second) continue;
    std::string name = fmt::format("{}kernel{}_{}_{}", kernel_prefix_, result.programs.size(),
                                   call[1].dtype(), fmt::join(call[1].shape(), "x"));
    result.programs.emplace_back(call[0],
                                 get_program(graph.kernels.at(call[0]), std::move(name), renderer, context_));
    context_.notify(&Observer::kernel_rendered, call[0], result.programs.back().second);
  }
  result.plan = plan_memory(graph.kernel_graph);
  context_.notify(&Observer::memory_planned, graph.kernel_graph, result.plan);
  return result;
}

}  // namespace tenet
