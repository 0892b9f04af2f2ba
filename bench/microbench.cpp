// The speed of the compiler's own parts. bench/compare.py times the code that it makes.

#include <benchmark/benchmark.h>

#include <malloc.h>

#include "backends/driver/engine.h"
#include "backends/runtime/host.h"
#include "bench/encoder.h"
#include "front/ops/convolution.h"
#include "front/ops/neural.h"
#include "front/ops/reduction.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "passes/context.h"
#include "passes/memory_plan.h"
#include "passes/schedule/schedule.h"
#include "rules/engine/rewriter.h"
#include "rules/engine/shipped.h"

namespace tenet {
namespace {

UOp input(Graph& graph, const char* name, const Shape& shape) {
  return graph.make(Op::Param, {}, ParamArg{name, DType::F32, shape});
}

UOp counter(Graph& graph, int64_t id, int64_t extent) {
  return graph.make(Op::Range, {}, RangeArg{id, extent});
}

void make_nodes(benchmark::State& state) {
  constexpr int kSteps = 1000;
  int64_t made = 0;
  while (state.KeepRunning()) {
    Graph graph;
    UOp value = counter(graph, 0, 16);
    for (int step = 0; step < kSteps; ++step) value = floor_mod(value + step, 7);
    made += static_cast<int64_t>(graph.size());
  }
  state.SetItemsProcessed(made);
}
BENCHMARK(make_nodes);

/// The address of an element after a tensor is flattened and split again, as a reshape leaves it.
void rewrite_indices(benchmark::State& state) {
  const RuleSet rules(shipped_tables({"algebra", "index", "divmod"}), {});
  while (state.KeepRunning()) {
    Graph graph;
    const UOp flat = (counter(graph, 0, 8) * 56 + counter(graph, 1, 56)) * 64 + counter(graph, 2, 64);
    const UOp address =
        floor_div(flat, 3584) * 4096 + floor_mod(floor_div(flat, 64), 56) + floor_mod(flat, 64) * 64;
    benchmark::DoNotOptimize(Rewriter(rules).rewrite(address));
  }
}
BENCHMARK(rewrite_indices);

UOp attention(Graph& graph) {
  const Shape shape = {8, 128, 64};
  const UOp scores = ops::matmul(input(graph, "q", shape), ops::swap_axes(input(graph, "k", shape), -1, -2));
  return ops::matmul(ops::softmax(scores * ops::scalar_like(scores, 0.125), {-1}), input(graph, "v", shape));
}

UOp convolution(Graph& graph) {
  const ops::Window window(2, {.size = 3, .before = 1, .after = 1});
  return ops::relu(
      ops::convolve(input(graph, "x", {1, 64, 56, 56}), input(graph, "w", {64, 64, 3, 3}), window));
}

/// From nothing to machine code.
void compile_model(benchmark::State& state, UOp (*model)(Graph&)) {
  while (state.KeepRunning()) {
    Graph graph;
    benchmark::DoNotOptimize(compile(graph.make(Op::Sink, {model(graph)}, Names{"y"})));
  }
}
BENCHMARK_CAPTURE(compile_model, attention, attention)->Unit(benchmark::kMillisecond)->UseRealTime();
BENCHMARK_CAPTURE(compile_model, convolution, convolution)->Unit(benchmark::kMillisecond)->UseRealTime();

double heap_bytes() {
  const auto heap = mallinfo();  // the pinned C library has no mallinfo2
  return static_cast<double>(heap.uordblks) + heap.hblkhd;
}

/// Times `step` on an encoder of as many layers as the argument says. `heap` is what the Graph has grown by
/// and what `step` gives, which holds its tables.
void on_encoder(benchmark::State& state, const auto& step) {
  while (state.KeepRunning()) {
    state.PauseTiming();
    Graph graph;
    const UOp sink = bench::Encoder::build(graph, static_cast<int>(state.range()));
    const double before = heap_bytes();
    state.ResumeTiming();
    const auto kept = step(sink);
    state.counters["heap"] = {heap_bytes() - before, benchmark::Counter::kDefaults,
                              benchmark::Counter::kIs1024};
    state.counters["nodes"] = static_cast<double>(graph.size());
  }
}

void schedule_encoder(benchmark::State& state) {
  shipped_rules();  // parsed once for each process
  on_encoder(state, [](UOp sink) {
    auto context = std::make_unique<PassContext>(
        PassOptions{.target = host_target(), .licences = granted_by(MathMode::Default)});
    MemoryPlan plan = plan_memory(get_kernel_graph(sink, *context));
    return std::pair(std::move(context), std::move(plan));
  });
}

void compile_encoder(benchmark::State& state) {
  on_encoder(state, [](UOp sink) { return compile(sink); });
}

void by_layers(benchmark::Benchmark* runs) {
  runs->Arg(4)->Arg(10)->Arg(20)->Arg(40)->Unit(benchmark::kMillisecond)->MeasureProcessCPUTime();
}
BENCHMARK(schedule_encoder)->Apply(by_layers);
BENCHMARK(compile_encoder)->Apply(by_layers);

}  // namespace
}  // namespace tenet
