#include <algorithm>
#include <cmath>

#include "api/library/toolkit/bound_model.h"
#include "backends/driver/backend.h"
#include "backends/tuning/roofline.h"
#include "ir/program/state.h"
#include "support/stopwatch.h"

namespace tenet::api {
namespace {

constexpr size_t kFewestRuns = 3;
constexpr size_t kMostRuns = 1'000'000;
constexpr size_t kMostProfiledRuns = 1000;

/// Of values that are not empty.
double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

void time_runs(Timing& timing, Executable& executable, const Inputs& inputs, const BenchOptions& options) {
  const size_t fewest = options.runs > 0 ? options.runs : kFewestRuns;
  const size_t most = options.runs > 0 ? options.runs : kMostRuns;
  std::vector<double> on_device;
  double total = 0;
  while (timing.runs.size() < fewest || (timing.runs.size() < most && total < options.seconds)) {
    Stopwatch watch;
    executable.run(inputs);
    total += timing.runs.emplace_back(watch.lap());
    if (const std::optional<double> seconds = executable.device_seconds()) on_device.push_back(*seconds);
  }
  std::ranges::sort(timing.runs);
  timing.median = median_of(timing.runs);
  if (!on_device.empty()) timing.device_median = median_of(on_device);
}

KernelProfile profile_of(const KernelTime& call) {
  KernelProfile row{call.name, 1, call.seconds, call.operations, call.bytes, call.is_symbolic};
  if (!call.counts) return row;
  const auto [instructions, bytes, transactions, accesses, conflicts] = *call.counts;
  row.counts = {instructions, bytes, transactions, accesses, conflicts};
  return row;
}

void add_profile(Timing& timing, Executable& executable, const Inputs& inputs,
                 const CompileOptions& options) {
  if (is_simulated(options)) {
    std::ranges::transform(executable.profile(inputs), std::back_inserter(timing.kernels), profile_of);
    return;
  }
  timing.kernels = time_kernels(executable, inputs, timing.runs.size());
  if (uses_gpu(options)) return;  // the roofline's probes are for the CPU
  int64_t bytes = 0;
  for (const KernelProfile& row : timing.kernels) bytes += row.calls * row.bytes;
  const Roofline roofline = measure_roofline(options, bytes);
  for (KernelProfile& row : timing.kernels)
    row.least_seconds = roofline.least_seconds(row.operations, row.bytes);
  timing.peak_operations = roofline.operations_per_second;
  for (const auto& [size, rate] : roofline.bandwidths) timing.bandwidths[size] = rate;
}

}  // namespace

std::vector<KernelProfile> time_kernels(Executable& executable, const Inputs& inputs, size_t runs) {
  std::vector<std::vector<KernelTime>> samples(std::min(runs, kMostProfiledRuns));
  for (std::vector<KernelTime>& sample : samples) sample = executable.profile(inputs);
  std::vector<KernelProfile> rows;
  for (size_t call = 0; call < samples[0].size(); ++call) {
    std::vector<double> times;
    times.reserve(samples.size());
    for (const std::vector<KernelTime>& sample : samples) times.push_back(sample[call].seconds);
    const KernelTime& kernel = samples[0][call];
    auto row = std::ranges::find(rows, kernel.name, &KernelProfile::name);
    if (row == rows.end())
      row = rows.insert(row, {kernel.name, 0, 0, kernel.operations, kernel.bytes, kernel.is_symbolic});
    ++row->calls;
    row->seconds += median_of(std::move(times));
  }
  std::ranges::stable_sort(rows, std::greater(), &KernelProfile::seconds);
  return rows;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the last copy lets go of the weights
Timing bench(BoundModel model, const BenchOptions& options) {
  if (!std::isfinite(options.seconds) || options.seconds < 0)
    refuse("runs cannot be timed for {} seconds", options.seconds);
  return with_state(model, [&](BoundState& state) {
    Timing timing{.load = state.load_seconds};
    // The passes run again for the names, so that the timed compilation can come from the cache. But a second
    // search might choose other kernels.
    const bool names_kernels =
        options.profile && !state.program.origins.empty() && state.compile.backend != kEvaluator;
    KernelNamer namer(state.program.origins);
    CompileOptions timed = state.compile;
    if (names_kernels && timed.beam > 0) timed.observers.push_back(&namer);
    Stopwatch watch;
    const std::unique_ptr<Executable> executable =
        compile_checked(state.program.sink, state.program.checks, timed, compiler_for(state.options));
    // A state is set once, and the timed runs carry it on.
    const Inputs later_inputs = without_states(state.program.sink, state.bindings.inputs);
    timing.compile = watch.lap();
    const std::vector<KernelNodes> kernels =
        names_kernels && timed.beam == 0 ? kernels_of(state) : namer.kernels();
    watch.lap();
    free_graph(model);
    timing.compile += watch.lap();
    executable->run(state.bindings.inputs);
    timing.first_run = watch.lap();
    time_runs(timing, *executable, later_inputs, options);
    tell(options.on_timed, timing);
    if (options.profile) add_profile(timing, *executable, later_inputs, state.compile);
    for (KernelProfile& row : timing.kernels) {
      const auto kernel = std::ranges::find(kernels, row.name, &KernelNodes::name);
      if (kernel != kernels.end()) row.nodes = kernel->nodes;
    }
    return timing;
  });
}

}  // namespace tenet::api
