// The compiler's work against the depth of a model. It is counted, not timed.

#include <gtest/gtest.h>

#include "backends/driver/engine.h"
#include "backends/driver/program.h"
#include "bench/encoder.h"
#include "passes/memory_plan.h"
#include "passes/schedule/schedule.h"
#include "tests/backends/allocations.h"

namespace tenet {
namespace {

struct Work {
  int64_t nodes;
  testing::Allocations allocations;
};

/// Each layer from the 20th to the 40th may cost a little more than one from the 4th to the 10th, since
/// tables grow by doubling. Quadratic work would cost four times as much.
void expect_linear(const std::function<void(UOp sink)>& step) {
  const auto work_at = [&](int layers) {
    Graph graph;
    const UOp sink = bench::Encoder::build(graph, layers);
    const testing::Allocations allocations = testing::allocations_of([&] { step(sink); });
    return Work{static_cast<int64_t>(graph.size()), allocations};
  };
  work_at(1);  // the first use parses the rules
  const std::array work = {work_at(4), work_at(10), work_at(20), work_at(40)};
  const auto growth = [&](const auto& measure) {
    return (static_cast<double>(measure(work[3]) - measure(work[2])) / 20) /
           (static_cast<double>(measure(work[1]) - measure(work[0])) / 6);
  };
  EXPECT_LT(growth([](const Work& w) { return w.nodes; }), 1.05);
  EXPECT_LT(growth([](const Work& w) { return w.allocations.count; }), 1.1);
  EXPECT_LT(growth([](const Work& w) { return w.allocations.bytes; }), 1.5);
}

TEST(Growth, SchedulingAndPlanningAreLinearInTheLayers) {
  expect_linear([](UOp sink) {
    PassContext context({.target = {.cores = 2}, .licences = granted_by(MathMode::Default)});
    plan_memory(get_kernel_graph(sink, context));
  });
}

TEST(Growth, AllThePassesAreLinearInTheLayers) {
  expect_linear([](UOp sink) { get_programs(sink, {.target = Target{.cores = 2}}); });
}

TEST(Growth, MoreLayersAddNoKernels) {
  const auto kernels_at = [](int layers) {
    Graph graph;
    return get_programs(bench::Encoder::build(graph, layers), {.threads = 2}).size();
  };
  EXPECT_EQ(kernels_at(12), kernels_at(3));
}

}  // namespace
}  // namespace tenet
