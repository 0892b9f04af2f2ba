#include "api/cli/view.h"

#include <algorithm>
#include <filesystem>

#include "api/cli/backends.h"
#include "api/cli/explain.h"
#include "api/cli/profile.h"
#include "api/cli/progress.h"
#include "api/cli/prove.h"
#include "api/viewer/page.h"
#include "api/viewer/recorder.h"
#include "backends/backend.h"
#include "backends/program.h"
#include "backends/stopwatch.h"
#include "ir/file_batch.h"
#include "passes/devices/place.h"

namespace tenet::cli {
namespace {

constexpr double kSecondsOfRuns = 0.5;
constexpr double kFewestViewedRuns = 3;
constexpr double kMostViewedRuns = 100;

/// Why no kernel will be timed, if that is known before compiling.
std::optional<std::string> obstacle_to_timing(const ViewOptions& options, UOp sink) {
  if (options.no_run) return "Not timed: --no-run was given.";
  if (is_simulated(options.model.compile)) return "Not timed: the simulator's times are not a GPU's.";
  if (devices::uses_devices(sink)) return "Not timed: a program on several devices cannot be profiled.";
  return std::nullopt;
}

/// Gives the method, in words.
std::string add_times(std::vector<viewer::Kernel>& kernels, Executable& executable, const Inputs& inputs) {
  executable.run(inputs);
  Stopwatch watch;
  executable.run(inputs);
  const auto runs =
      static_cast<size_t>(std::clamp(kSecondsOfRuns / watch.lap(), kFewestViewedRuns, kMostViewedRuns));
  for (const KernelTotal& total : time_kernels(executable, inputs, runs)) {
    const auto kernel = std::ranges::find(kernels, total.kernel.name, &viewer::Kernel::name);
    if (kernel == kernels.end()) fail<InternalError>("{} ran, but was not recorded", total.kernel.name);
    kernel->calls = total.calls;
    kernel->seconds = total.seconds;
  }
  return fmt::format("Times are medians of {} runs. Kernels that prepare constants are not timed.", runs);
}

std::vector<Judgement> judge(std::span<const viewer::UsedRule> used) {
  std::vector<Rule> rules;
  for (const viewer::UsedRule& entry : used) rules.push_back(*entry.rule);
  Progress progress(rules.size());
  return prove_rules(rules, ProverFlags().options(), [&](const Rule& rule, const Judgement& judgement) {
    progress.finish_one(judgement.verdict > Verdict::Bounded ? describe(rule, judgement) : "");
  });
}

Json::Object fusion_summaries() {
  Json::Object summaries;
  for (const FusionClass& known : fusion_classes()) summaries.emplace_back(known.name, known.summary);
  return summaries;
}

}  // namespace

Status view_model(const ViewOptions& options) {
  if (options.model.compile.backend == kEvaluator)
    fail("view shows a compilation, and the back end `eval` runs a program as written");
  if (options.output.empty()) fail("-o needs the name of a file");
  const Compilation compilation(options.model);
  Bindings bindings = read_bindings(options.model);
  bindings.shapes_suffice = options.no_run;
  ModelOptions loading = options.model;
  loading.random_inputs = true;
  Graph graph;
  const LoadedModel model = load_model(graph, loading, compilation, bindings);

  ValidatedCompilation validated(compilation.options(), !options.no_validate);
  viewer::Trace trace;
  viewer::Recorder recorder(trace, validated, model.sink);
  FusionLog fusions(target_of(compilation.options()), granted_by(compilation.options().math));
  CompileOptions observed = validated.options();
  observed.check_stages = true;
  observed.observers.insert(observed.observers.end(), {&fusions, &recorder});

  Json::Object report{{"page", options.output}};
  report_simulation(compilation.options(), report);
  std::optional<std::string> timing = obstacle_to_timing(options, model.sink);
  Status status = Status::Ok;
  std::exception_ptr failure;
  Json complaint;
  try {
    std::unique_ptr<Executable> executable;
    if (timing) {
      get_programs(model.sink, observed);
    } else {
      executable = compile_checked(model.sink, model.checks, observed);
    }
    status = validated.finish(stdout, report);
    if (status == Status::Wrong) timing = "Not timed: code that is known to be wrong is not run.";
    if (!timing) timing = add_times(trace.kernels, *executable, bindings.inputs);
  } catch (const std::exception& error) {
    failure = std::current_exception();
    complaint = error.what();
    recorder.abandon();
  }

  const std::vector<Judgement> judgements = judge(trace.rules);
  for (const Judgement& judgement : judgements) status = worst(status, status_of(judgement.verdict));
  const std::string summary = fmt::format("{} kernel(s), and {} rewrite(s) by {} rule(s)",
                                          trace.kernels.size(), trace.rewrites.size(), trace.rules.size());
  report.insert(report.end(), {{"kernels", trace.kernels.size()}, {"rewrites", trace.rewrites.size()}});
  FileBatch written;
  const std::string page =
      viewer::page_of(std::move(trace), judgements,
                      {{"model", std::filesystem::path(options.model.path).filename().string()},
                       {"backend", compilation.options().backend},
                       {"error", complaint},
                       {"timing", timing.value_or("Not timed.")},
                       {"fusionClasses", fusion_summaries()},
                       {"fusions", fusion_entries(fusions)}});
  written.add_or_write_through(options.output, page);
  commit_with_report(written, failure ? "" : options.model.report, std::move(report));
  fmt::print("{}: {}{}\n", options.output, summary, failure ? ", up to the error" : "");
  if (failure) std::rethrow_exception(failure);
  return status;
}

}  // namespace tenet::cli
