#include "backends/tuning/roofline.h"

#include <algorithm>
#include <cmath>

#include "ir/core/build.h"
#include "passes/kernel_graph.h"
#include "support/stopwatch.h"

namespace tenet {
namespace {

/// Enough to hide the latency of two multipliers, in 16 registers.
constexpr int64_t kAccumulators = 12;
constexpr int64_t kPeakSteps = 20'000;
constexpr int64_t kTasksPerCore = 16;
/// A core keeps more reads in flight over several streams than over one.
constexpr int64_t kStreams = 4;
constexpr int64_t kLeastBytes = int64_t{64} << 10;
constexpr int64_t kMostBytes = int64_t{256} << 20;
/// So that starting the threads is a small part of a run.
constexpr int64_t kLeastBytesPerRun = int64_t{16} << 20;
constexpr double kSecondsPerProbe = 0.1;

/// A kernel in which each task keeps some vectors of totals. Its loops have their roles from the start.
class Probe {
 public:
  Probe(const Target& target, int64_t tasks, int64_t totals)
      : task(ids.range(tasks, Role::Parallel)),
        total(ids.range(totals, Role::Unrolled)),
        lane(ids.range(target.vector_bytes / byte_size(DType::F32), Role::Vector)) {}

  /// The element of the input, which is as large as these loops.
  UOp input(const UOps& loops) {
    input_ = graph.make(Op::Param, {}, ParamArg{"x", DType::F32, extents_of(loops)});
    return load(element(input_, loops));
  }

  /// The least time that storing the totals takes.
  double seconds(UOp value, const CompileOptions& options) {
    const UOps loops{task, total, lane};
    const UOp result = ids.buffer(Space::Global, {DType::F32, extents_of(loops)});
    const UOp nest = loop(store(element(result, loops), value), loops);
    const UOp sink = graph.make(Op::Sink, {call_kernel(UOps{nest}, result, std::identity())}, Names{"y"});
    const std::unique_ptr<Executable> executable = compile(sink, options);

    // Pages that were never written are all one page.
    Array x(DType::F32, input_.shape());
    std::fill_n(reinterpret_cast<float*>(x.data()), x.size(), 1.0F);
    const Inputs inputs{{"x", x}};
    double least = HUGE_VAL;
    double spent = 0;
    for (int runs = 0; spent < kSecondsPerProbe || runs < 3; ++runs) {
      Stopwatch watch;
      executable->run(inputs);
      const double taken = watch.lap();
      least = std::min(least, taken);
      spent += taken;
    }
    return least;
  }

  Graph graph;
  FreshIds ids{graph};
  UOp task;
  UOp total;
  UOp lane;

 private:
  UOp input_;
};

double peak_of(const Target& target, const CompileOptions& options) {
  Probe probe(target, kTasksPerCore * target.cores, kAccumulators);
  const UOp step = probe.ids.range(kPeakSteps);
  const UOp start = probe.input({probe.task, probe.total, probe.lane});
  const UOp factor = cast(probe.lane, DType::F32);
  const UOp totals = fold(ReduceKind::Dot, start, UOps{factor, factor}, UOps{step});
  return 2 * trip_count(UOps{probe.task, probe.total, probe.lane, step}) / probe.seconds(totals, options);
}

double bandwidth_at(int64_t bytes, const Target& target, const CompileOptions& options) {
  Probe probe(target, target.cores, kStreams);
  const UOp pass = probe.ids.range(std::max<int64_t>(kLeastBytesPerRun / bytes, 1));
  // An odd length keeps the streams in different sets of the cache.
  const UOp step = probe.ids.range(bytes / (target.cores * kStreams * target.vector_bytes) | 1);
  const UOp term = probe.input({probe.task, probe.total, step, probe.lane});
  const UOp totals = fold(ReduceKind::Sum, constant_like(term, 0), UOps{term}, UOps{pass, step});
  return trip_count(term.free_ranges()) * static_cast<double>(pass.extent() * byte_size(DType::F32)) /
         probe.seconds(totals, options);
}

}  // namespace

double Roofline::least_seconds(double operations, int64_t bytes) const {
  double rate = bandwidths.at(0).bytes_per_second;
  for (const Bandwidth& measured : bandwidths) {
    if (measured.bytes <= bytes) rate = measured.bytes_per_second;
  }
  return std::max(operations / operations_per_second, static_cast<double>(bytes) / rate);
}

Roofline measure_roofline(const CompileOptions& options, int64_t most_bytes) {
  const CompileOptions as_written{
      .math = MathMode::Exact, .threads = options.threads, .actions = "", .cpu = options.cpu};
  const Target target = target_of(as_written);
  Roofline roofline{peak_of(target, as_written)};
  for (int64_t bytes = kLeastBytes; bytes <= std::clamp(most_bytes, kLeastBytes, kMostBytes); bytes *= 2)
    roofline.bandwidths.push_back({bytes, bandwidth_at(bytes, target, as_written)});
  return roofline;
}

}  // namespace tenet
