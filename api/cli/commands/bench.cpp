#include <cmath>

#include "api/cli/model.h"
#include "api/cli/reports/compilation.h"
#include "api/viewer/inspection.h"

namespace tenet::cli {
namespace {

/// What the simulator can say in place of times.
Json print_counts(std::span<const KernelProfile> calls) {
  constexpr double kSectorBytes = 32;
  fmt::print("\n{:<36}{:>14}{:>14}{:>7}{:>17}{:>11}\n", "call (simulated)", "instructions", "transactions",
             "used", "shared accesses", "conflicts");
  Json::array_t rows;
  for (const KernelProfile& call : calls) {
    const auto [instructions, bytes, transactions, accesses, conflicts] = call.counts.value();
    const double used = transactions == 0
                            ? 1
                            : static_cast<double>(bytes) / (kSectorBytes * static_cast<double>(transactions));
    fmt::print("{:<36}{:>14}{:>14}{:>6.0f}%{:>17}{:>11}{}\n", call.name, instructions, transactions,
               100 * used, accesses, conflicts, viewer::describe_nodes("  ", call.nodes));
    rows.push_back({{"name", call.name},
                    {"warp_instructions", instructions},
                    {"global_bytes", bytes},
                    {"global_transactions", transactions},
                    {"shared_accesses", accesses},
                    {"bank_conflicts", conflicts},
                    {"nodes", node_entries(call.nodes)}});
  }
  return {{"calls", rows}};
}

Json print_row(const KernelProfile& row, double all_seconds) {
  fmt::print("{:<36}{:>6}{:>10.3f}{:>6.0f}%", row.name, row.calls, 1e3 * row.seconds,
             100 * row.seconds / all_seconds);
  const double each = row.seconds / row.calls;
  const double gflops = 1e-9 * row.operations / each;
  const double gbytes = 1e-9 * static_cast<double>(row.bytes) / each;
  const double share = row.least_seconds.value_or(0) / each;
  // The estimates are for the bounds of symbolic sizes, and the run may have been far smaller.
  const bool has_rates = !row.is_symbolic && each > 0;
  std::string rates = has_rates ? fmt::format("{:>10.1f}{:>8.1f}", gflops, gbytes) : "";
  if (has_rates && row.least_seconds) rates += fmt::format("{:>9.0f}%", 100 * share);
  fmt::print("{}\n",
             row.nodes.empty() ? rates : viewer::describe_nodes(fmt::format("{:<30}", rates), row.nodes));
  const auto rate = [&](double value) { return has_rates ? Json(value) : Json(); };
  return {{"name", row.name},
          {"calls", row.calls},
          {"ms", 1e3 * row.seconds},
          {"operations", row.operations},
          {"bytes", row.bytes},
          {"gflops", rate(gflops)},
          {"gbytes_per_s", rate(gbytes)},
          {"roofline_share", row.least_seconds ? rate(share) : Json()},
          {"nodes", node_entries(row.nodes)}};
}

Json print_kernels(const Timing& timing) {
  double seconds = 0;
  for (const KernelProfile& row : timing.kernels) seconds += row.seconds;
  fmt::print("\n{:<36}{:>6}{:>10}{:>7}{:>10}{:>8}{:>10}\n", "kernel", "calls", "ms", "time", "GFLOP/s",
             "GB/s", "roofline");
  const Json kernels =
      list_of(timing.kernels, [&](const KernelProfile& row) { return print_row(row, seconds); });
  if (!timing.peak_operations) return {{"kernels", kernels}};
  Json::array_t bandwidths;
  for (const auto& [size, rate] : timing.bandwidths)
    bandwidths.push_back({{"bytes", size}, {"gbytes_per_s", 1e-9 * rate}});
  const auto& [widest, slowest] = *timing.bandwidths.rbegin();
  const double peak = 1e-9 * *timing.peak_operations;
  fmt::print("roofline: {:.0f} GFLOP/s, and {:.1f} GB/s over {} KiB\n", peak, 1e-9 * slowest, widest >> 10);
  return {{"peak_gflops", peak}, {"bandwidths", bandwidths}, {"kernels", kernels}};
}

Json print_times(const Timing& timing, const Options& options) {
  const double first = timing.load + timing.compile + timing.first_run;
  const std::vector<double>& runs = timing.runs;
  fmt::print("first result  {:.3f} s (load {:.3f}, compile {:.3f}, run {:.3f})\n", first, timing.load,
             timing.compile, timing.first_run);
  fmt::print("steady        {:.3f} ms (median of {} runs, from {:.3f} to {:.3f})\n", 1e3 * timing.median,
             runs.size(), 1e3 * runs.front(), 1e3 * runs.back());
  Json report = {{"first_s", first},
                 {"ms", 1e3 * timing.median},
                 {"runs", runs.size()},
                 {"least_ms", 1e3 * runs.front()}};
  report_simulation(options, report);
  if (is_simulated(options)) {
    fmt::print("simulated     these are the simulator's times, and say nothing of a GPU's\n");
  } else if (timing.device_median) {
    fmt::print("on the GPU    {:.3f} ms (without the copies to it and from it)\n",
               1e3 * *timing.device_median);
    report["device_ms"] = 1e3 * *timing.device_median;
  }
  return report;
}

}  // namespace

Status bench_model(const BenchFlags& flags) {
  BenchOptions options = flags.bench;
  const Options& compile = flags.model.compile;
  if (!std::isfinite(options.seconds) || options.seconds < 0) fail("--seconds needs a time of 0 or more");
  if (options.profile && compile.backend == "eval")
    fail("--profile times kernels, and the evaluator has none");
  Json report;
  options.on_timed = [&](const Timing& timing) { report = print_times(timing, compile); };
  const Timing timing = bench(load_model(flags.model), options);
  if (options.profile)
    report["profile"] = is_simulated(compile) ? print_counts(timing.kernels) : print_kernels(timing);
  write_report(flags.model.report, report);
  return Status::Ok;
}

}  // namespace tenet::cli
