#include <algorithm>

#include "api/cli/reports/compilation.h"
#include "api/library/toolkit/bound_model.h"
#include "api/library/toolkit/rules.h"
#include "api/viewer/inspection.h"
#include "api/viewer/page.h"
#include "api/viewer/recorder.h"
#include "backends/driver/program.h"
#include "passes/devices/place.h"
#include "support/stopwatch.h"

namespace tenet::viewer {
namespace {

constexpr double kSecondsOfRuns = 0.5;
constexpr double kFewestViewedRuns = 3;
constexpr double kMostViewedRuns = 100;

/// Why no kernel will be timed, if that is known before compiling.
std::optional<std::string> obstacle_to_timing(const ViewOptions& options, const api::BoundState& state) {
  if (!options.runs) return "Not timed: --no-run was given.";
  if (is_simulated(state.compile)) return "Not timed: the simulator's times are not a GPU's.";
  if (devices::uses_devices(state.program.sink))
    return "Not timed: a program on several devices cannot be profiled.";
  return std::nullopt;
}

/// Gives the method, in words.
std::string add_times(std::vector<cli::Json>& kernels, Executable& executable, const Inputs& inputs) {
  executable.run(inputs);
  Stopwatch watch;
  executable.run(inputs);
  const auto runs =
      static_cast<size_t>(std::clamp(kSecondsOfRuns / watch.lap(), kFewestViewedRuns, kMostViewedRuns));
  for (const api::KernelProfile& total : api::time_kernels(executable, inputs, runs)) {
    const auto kernel =
        std::ranges::find_if(kernels, [&](const cli::Json& one) { return one["name"] == total.name; });
    if (kernel == kernels.end()) fail<InternalError>("{} ran, but was not recorded", total.name);
    kernel->update({{"calls", total.calls}, {"seconds", total.seconds}});
  }
  return fmt::format("Times are medians of {} runs. Kernels that prepare constants are not timed.", runs);
}

void add_nodes(std::vector<cli::Json>& kernels, std::span<const api::KernelNodes> named) {
  for (cli::Json& kernel : kernels) {
    const auto found = std::ranges::find(named, kernel["name"].get<std::string>(), &api::KernelNodes::name);
    const std::vector<api::ModelNode> nodes =
        found == named.end() ? std::vector<api::ModelNode>() : found->nodes;
    kernel.update({{"nodes", cli::node_entries(nodes)}, {"summary", describe_nodes("", nodes)}});
  }
}

View view_of(api::BoundState& state, const ViewOptions& options) {
  const TensorProgram& program = state.program;
  api::Validator validator(state.compile, options.validates);
  Trace trace;
  Recorder recorder(trace, validator, program.sink);
  api::KernelNamer namer(program.origins);
  FusionLog fusions(target_of(state.compile), granted_by(state.compile.math), &namer);
  CompileOptions observed = validator.options();
  observed.check_stages = true;
  observed.observers.insert(observed.observers.end(), {&namer, &fusions, &recorder});

  std::optional<std::string> timing = obstacle_to_timing(options, state);
  std::exception_ptr failure;
  cli::Json complaint;
  try {
    std::unique_ptr<Executable> executable;
    if (timing) {
      get_programs(program.sink, observed);
    } else {
      executable = compile_checked(program.sink, program.checks, observed);
    }
    const std::optional<api::Validation> validation = validator.settle();
    options.on_compiled(validation);
    if (validation && validation->verdict() == api::Verdict::Refuted)
      timing = "Not timed: code that is known to be wrong is not run.";
    if (!timing) timing = add_times(trace.kernels, *executable, state.bindings.inputs);
  } catch (const std::exception& error) {
    failure = std::current_exception();
    complaint = error.what();
    recorder.abandon();
  }

  add_nodes(trace.kernels, namer.kernels());
  std::vector<Rule> used;
  used.reserve(trace.rules.size());
  for (const UsedRule& entry : trace.rules) used.push_back(*entry.rule);
  const std::vector<api::Proof> proofs = options.prove(api::rules_of(std::move(used)));
  cli::Json summaries;
  for (const FusionClass& known : fusion_classes()) summaries[known.name] = known.summary;
  View made{"", trace.kernels.size(), trace.rewrites.size(), trace.rules.size(), failure};
  made.html = page_of(std::move(trace), proofs,
                      {{"model", options.title},
                       {"backend", state.compile.backend},
                       {"error", complaint},
                       {"timing", timing.value_or("Not timed.")},
                       {"fusionClasses", summaries},
                       {"fusions", cli::list_of(api::decisions_in(fusions), cli::fusion_entry)}});
  return made;
}

}  // namespace

View view(const api::BoundModel& model, const ViewOptions& options) {
  return with_state(model, [&](api::BoundState& state) { return view_of(state, options); });
}

}  // namespace tenet::viewer
