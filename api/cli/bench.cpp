#include "api/cli/bench.h"

#include <algorithm>
#include <cmath>

#include "api/cli/profile.h"
#include "api/cli/report.h"
#include "backends/backend.h"
#include "backends/stopwatch.h"
#include "front/load.h"
#include "ir/state.h"

namespace tenet::cli {
namespace {

constexpr size_t kFewestRuns = 3;
constexpr size_t kMostRuns = 1'000'000;

/// The seconds that each run took, ascending.
std::vector<double> time_runs(Executable& executable, const Inputs& inputs, const BenchOptions& options) {
  const size_t fewest = options.runs > 0 ? options.runs : kFewestRuns;
  const size_t most = options.runs > 0 ? options.runs : kMostRuns;
  std::vector<double> times;
  double total = 0;
  while (times.size() < fewest || (times.size() < most && total < options.seconds)) {
    Stopwatch watch;
    executable.run(inputs);
    total += times.emplace_back(watch.lap());
  }
  std::ranges::sort(times);
  return times;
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
  const UOp sink = load_program(*graph, options.model.path, bindings);
  const double loading = watch.lap();
  const std::unique_ptr<Executable> executable = compile(sink, compilation.options());
  // A state is set once, and the timed runs carry it on.
  const Inputs later_inputs = without_states(sink, bindings.inputs);
  graph.reset();
  const double compiling = watch.lap();
  executable->run(bindings.inputs);
  const double running = watch.lap();
  const double first = loading + compiling + running;

  const std::vector<double> times = time_runs(*executable, later_inputs, options);
  const double median_ms = 1e3 * median_of(times);
  fmt::print("first result  {:.3f} s (load {:.3f}, compile {:.3f}, run {:.3f})\n", first, loading, compiling,
             running);
  fmt::print("steady        {:.3f} ms (median of {} runs, from {:.3f} to {:.3f})\n", median_ms, times.size(),
             1e3 * times.front(), 1e3 * times.back());
  Json::Object report{
      {"first_s", first}, {"ms", median_ms}, {"runs", times.size()}, {"least_ms", 1e3 * times.front()}};
  if (options.profile) {
    report.emplace_back("profile",
                        profile_kernels(*executable, later_inputs, times.size(), compilation.options()));
  }
  write_report(options.model.report, std::move(report));
  return Status::Ok;
}

}  // namespace tenet::cli
