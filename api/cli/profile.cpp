#include "api/cli/profile.h"

#include <algorithm>

#include "backends/roofline.h"

namespace tenet::cli {
namespace {

constexpr size_t kMostProfiledRuns = 1000;

/// What the simulator can say in place of times.
Json print_counts(const std::vector<KernelTime>& calls) {
  constexpr double kSectorBytes = 32;
  fmt::print("\n{:<36}{:>14}{:>14}{:>7}{:>17}{:>11}\n", "call (simulated)", "instructions", "transactions",
             "used", "shared accesses", "conflicts");
  Json::List rows;
  for (const KernelTime& call : calls) {
    const auto [instructions, bytes, transactions, accesses, conflicts] = call.counts.value();
    const double used = transactions == 0
                            ? 1
                            : static_cast<double>(bytes) / (kSectorBytes * static_cast<double>(transactions));
    fmt::print("{:<36}{:>14}{:>14}{:>6.0f}%{:>17}{:>11}\n", call.name, instructions, transactions, 100 * used,
               accesses, conflicts);
    rows.emplace_back(Json::Object{{"name", call.name},
                                   {"warp_instructions", instructions},
                                   {"global_bytes", bytes},
                                   {"global_transactions", transactions},
                                   {"shared_accesses", accesses},
                                   {"bank_conflicts", conflicts}});
  }
  return Json::Object{{"calls", std::move(rows)}};
}

Json print_row(const KernelTotal& row, double all_seconds, const std::optional<Roofline>& roofline) {
  const auto& [name, seconds, operations, bytes, is_symbolic, counts] = row.kernel;
  fmt::print("{:<36}{:>6}{:>10.3f}{:>6.0f}%", name, row.calls, 1e3 * row.seconds,
             100 * row.seconds / all_seconds);
  const double each = row.seconds / row.calls;
  const double gflops = 1e-9 * operations / each;
  const double gbytes = 1e-9 * static_cast<double>(bytes) / each;
  const double share = roofline ? roofline->least_seconds(operations, bytes) / each : 0;
  // The estimates are for the bounds of symbolic sizes, and the run may have been far smaller.
  const bool has_rates = !is_symbolic && each > 0;
  if (has_rates) fmt::print("{:>10.1f}{:>8.1f}", gflops, gbytes);
  fmt::print("{}\n", has_rates && roofline ? fmt::format("{:>9.0f}%", 100 * share) : "");
  const auto rate = [&](double value) { return has_rates ? Json(value) : Json(); };
  return Json::Object{{"name", name},
                      {"calls", row.calls},
                      {"ms", 1e3 * row.seconds},
                      {"operations", operations},
                      {"bytes", bytes},
                      {"gflops", rate(gflops)},
                      {"gbytes_per_s", rate(gbytes)},
                      {"roofline_share", roofline ? rate(share) : Json()}};
}

}  // namespace

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

std::vector<KernelTotal> time_kernels(Executable& executable, const Inputs& inputs, size_t runs) {
  std::vector<std::vector<KernelTime>> samples(std::min(runs, kMostProfiledRuns));
  for (std::vector<KernelTime>& sample : samples) sample = executable.profile(inputs);
  std::vector<KernelTotal> rows;
  for (size_t call = 0; call < samples[0].size(); ++call) {
    std::vector<double> times;
    times.reserve(samples.size());
    for (const std::vector<KernelTime>& sample : samples) times.push_back(sample[call].seconds);
    const KernelTime& kernel = samples[0][call];
    auto row =
        std::ranges::find(rows, kernel.name, [](const KernelTotal& other) { return other.kernel.name; });
    if (row == rows.end()) row = rows.insert(row, {kernel});
    ++row->calls;
    row->seconds += median_of(std::move(times));
  }
  std::ranges::stable_sort(rows, std::greater(), &KernelTotal::seconds);
  return rows;
}

Json profile_kernels(Executable& executable, const Inputs& inputs, size_t runs,
                     const CompileOptions& options) {
  if (is_simulated(options)) return print_counts(executable.profile(inputs));
  const std::vector<KernelTotal> rows = time_kernels(executable, inputs, runs);
  double seconds = 0;
  int64_t bytes = 0;
  for (const KernelTotal& row : rows) {
    seconds += row.seconds;
    bytes += row.calls * row.kernel.bytes;
  }
  // Its probes are for the CPU.
  const std::optional<Roofline> roofline =
      uses_gpu(options) ? std::nullopt : std::optional(measure_roofline(options, bytes));

  fmt::print("\n{:<36}{:>6}{:>10}{:>7}{:>10}{:>8}{:>10}\n", "kernel", "calls", "ms", "time", "GFLOP/s",
             "GB/s", "roofline");
  Json::List kernels;
  for (const KernelTotal& row : rows) kernels.push_back(print_row(row, seconds, roofline));
  if (!roofline) return Json::Object{{"kernels", std::move(kernels)}};
  Json::List bandwidths;
  for (const auto& [size, rate] : roofline->bandwidths)
    bandwidths.emplace_back(Json::Object{{"bytes", size}, {"gbytes_per_s", 1e-9 * rate}});
  const auto& [widest, slowest] = roofline->bandwidths.back();
  fmt::print("roofline: {:.0f} GFLOP/s, and {:.1f} GB/s over {} KiB\n",
             1e-9 * roofline->operations_per_second, 1e-9 * slowest, widest >> 10);
  return Json::Object{{"peak_gflops", 1e-9 * roofline->operations_per_second},
                      {"bandwidths", std::move(bandwidths)},
                      {"kernels", std::move(kernels)}};
}

}  // namespace tenet::cli
