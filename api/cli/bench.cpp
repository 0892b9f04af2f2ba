#include "api/cli/bench.h"

#include <algorithm>
#include <cmath>

#include "api/cli/backends.h"
#include "api/cli/profile.h"
#include "api/cli/report.h"
#include "backends/backend.h"
#include "backends/stopwatch.h"
#include "ir/state.h"

namespace tenet::cli {
namespace {

constexpr size_t kFewestRuns = 3;
constexpr size_t kMostRuns = 1'000'000;

struct Times {
  std::vector<double> runs;     ///< in seconds, ascending
  std::vector<double> kernels;  ///< the part of each that a device spent computing, if there is one
};

Times time_runs(Executable& executable, const Inputs& inputs, const BenchOptions& options) {
  const size_t fewest = options.runs > 0 ? options.runs : kFewestRuns;
  const size_t most = options.runs > 0 ? options.runs : kMostRuns;
  std::vector<double> times;
  std::vector<double> kernels;
  double total = 0;
  while (times.size() < fewest || (times.size() < most && total < options.seconds)) {
    Stopwatch watch;
    executable.run(inputs);
    total += times.emplace_back(watch.lap());
    if (const std::optional<double> seconds = executable.device_seconds()) kernels.push_back(*seconds);
  }
  std::ranges::sort(times);
  return {std::move(times), std::move(kernels)};
}

}  // namespace

Status bench_model(const BenchOptions& options) {
  if (!std::isfinite(options.seconds) || options.seconds < 0) fail("--seconds needs a time of 0 or more");
  if (options.profile && options.model.compile.backend == kEvaluator)
    fail("--profile times kernels, and the evaluator has none");
  const Compilation compilation(options.model);
  Bindings bindings = read_bindings(options.model);

  Stopwatch watch;
  auto graph = std::make_unique<Graph>();
  const LoadedModel model = load_model(*graph, options.model, compilation, bindings);
  const double loading = watch.lap();
  const std::unique_ptr<Executable> executable =
      compile_checked(model.sink, model.checks, compilation.options());
  // A state is set once, and the timed runs carry it on.
  const Inputs later_inputs = without_states(model.sink, bindings.inputs);
  graph.reset();
  const double compiling = watch.lap();
  executable->run(bindings.inputs);
  const double running = watch.lap();
  const double first = loading + compiling + running;

  const auto [times, kernels] = time_runs(*executable, later_inputs, options);
  const double median_ms = 1e3 * median_of(times);
  fmt::print("first result  {:.3f} s (load {:.3f}, compile {:.3f}, run {:.3f})\n", first, loading, compiling,
             running);
  fmt::print("steady        {:.3f} ms (median of {} runs, from {:.3f} to {:.3f})\n", median_ms, times.size(),
             1e3 * times.front(), 1e3 * times.back());
  Json::Object report{
      {"first_s", first}, {"ms", median_ms}, {"runs", times.size()}, {"least_ms", 1e3 * times.front()}};
  report_simulation(compilation.options(), report);
  if (is_simulated(compilation.options())) {
    fmt::print("simulated     these are the simulator's times, and say nothing of a GPU's\n");
  } else if (!kernels.empty()) {
    const double device_ms = 1e3 * median_of(kernels);
    fmt::print("on the GPU    {:.3f} ms (without the copies to it and from it)\n", device_ms);
    report.emplace_back("device_ms", device_ms);
  }
  if (options.profile) {
    report.emplace_back("profile",
                        profile_kernels(*executable, later_inputs, times.size(), compilation.options()));
  }
  write_report(options.model.report, std::move(report));
  return Status::Ok;
}

}  // namespace tenet::cli
