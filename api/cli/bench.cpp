#include "api/cli/bench.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

#include "api/cli/report.h"
#include "front/load.h"
#include "ir/state.h"

namespace tenet::cli {
namespace {

constexpr size_t kFewestRuns = 3;
constexpr size_t kMostRuns = 1'000'000;

class Stopwatch {
 public:
  /// The seconds since the last call, or since it was made.
  double lap() {
    const Clock::time_point before = std::exchange(last_, Clock::now());
    return std::chrono::duration<double>(last_ - before).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point last_ = Clock::now();
};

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
  const double median_ms = 1e3 * (times[times.size() / 2] + times[(times.size() - 1) / 2]) / 2;
  fmt::print("first result  {:.3f} s (load {:.3f}, compile {:.3f}, run {:.3f})\n", first, loading, compiling,
             running);
  fmt::print("steady        {:.3f} ms (median of {} runs, from {:.3f} to {:.3f})\n", median_ms, times.size(),
             1e3 * times.front(), 1e3 * times.back());
  write_report(options.model.report, {{"first_s", first}, {"ms", median_ms}, {"runs", times.size()}});
  return Status::Ok;
}

}  // namespace tenet::cli
