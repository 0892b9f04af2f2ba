// Campaigns on gradients and on several devices.

#include <gmock/gmock.h>

#include "fuzz/campaign/coverage.h"
#include "fuzz/judge/gradients.h"
#include "fuzz/judge/judge.h"
#include "fuzz/triage/reproducer.h"
#include "ir/core/build.h"
#include "ir/eval/evaluator.h"
#include "tests/fuzz/campaigns.h"
#include "tests/support/effort.h"
#include "tests/support/programs.h"

namespace tenet::fuzz {
namespace {

using testing::effort;
using testing::expect_no_failure;

/// Under `./run test-full`.
void expect_every_rule(const CampaignReport& report) {
  const Hits& rules = report.coverage[static_cast<size_t>(Goal::Kind::Rule)];
  EXPECT_GE(rules.size(), 40);
  for (const auto& [name, hits] : rules) EXPECT_GE(hits, effort(0, 1)) << name;
}

TEST(SlowGradients, AgreeWithFiniteDifferences) {
  const CampaignReport report =
      expect_no_failure({.seed = 1, .cases = effort(150, 2000), .subject = {.gradients = true}});
  EXPECT_LT(report.declined, report.cases / 3);
  expect_every_rule(report);
}

TEST(Gradients, AreCaughtWhenOnePercentOut) {
  int judged = 0;
  int caught = 0;
  for (int number = 0; number < 40; ++number) {
    Graph graph;
    const Case sample = generate_smooth_case(graph, 2, number, MathMode::Exact);
    std::optional<Case> derivative = derivative_of(sample);
    if (!derivative) continue;
    UOps results(derivative->sink.sources().begin(), derivative->sink.sources().end());
    for (UOp& result : std::span(results).subspan(sample.sink.sources().size()))
      result = result * graph.constant(Scalar::from_double(result.dtype(), 1.01));
    derivative->sink = derivative->sink.with_sources(results);
    try {
      caught += gradient_fault(sample, *derivative) ? 1 : 0;
      ++judged;
    } catch (const Declined&) {  // NOLINT(bugprone-empty-catch): it is not counted
    }
  }
  // Some gradients are zero.
  EXPECT_GE(judged, 25);
  EXPECT_GE(caught, judged * 2 / 3);
}

/// The fault that is found in a program of one input, if its gradient is replaced by this expression.
std::string fault_of_gradient(const std::string& output, const std::string& gradient, double x) {
  Graph graph;
  Array value(DType::F32, {});
  value.set(0, Scalar::from_double(DType::F32, x));
  const Case sample{testing::program(graph, "input x: f32\noutput y = " + output), {{"x", value}}};
  Case derivative = derivative_of(sample).value();
  const UOp slope = testing::program(
      graph, "input x: f32\ninput \"y.cotangent\": f32\noutput y = \"y.cotangent\" * " + gradient)[0];
  derivative.sink = derivative.sink.with_sources(UOps{derivative.sink[0], slope});
  return gradient_fault(sample, derivative).value_or(Fault{.message = "none"}).message;
}

TEST(Gradients, AreCaughtWhenNanWhereTheDifferenceIsNot) {
  using ::testing::HasSubstr;
  EXPECT_THAT(fault_of_gradient("1 / (1 + exp(-x))", "(exp(-x) / (1 + exp(-x)) / (1 + exp(-x)))", -90),
              HasSubstr("the gradient of x[] is nan"));
  EXPECT_THAT(fault_of_gradient("where(x > 0, log(x), 0)", "(f32(x > 0) * sqrt(x) / sqrt(x) / x)", -1),
              HasSubstr("is nan"));
  EXPECT_THAT(fault_of_gradient("x * x", "(2 * x * x / x)", 0), HasSubstr("is nan"));
  EXPECT_EQ(fault_of_gradient("sqrt(x)", "(0.5 / sqrt(x))", -1), "none");
  EXPECT_EQ(fault_of_gradient("sqrt(x - x)", "(0 / sqrt(x - x))", 1), "none");
}

Subject sharded(CompileOptions options) { return {.compile = std::move(options), .devices = 4}; }

TEST(SlowDevices, GiveTheEvaluatorsBits) {
  expect_no_failure({.seed = 1, .cases = effort(60, 600), .subject = sharded({.math = MathMode::Exact})});
}

TEST(SlowDevices, KeepThePromiseOfDefaultMath) {
  expect_every_rule(expect_no_failure({.seed = 2, .cases = effort(80, 1500), .subject = sharded({})}));
}

TEST(SlowDevices, DoSoOnSimulatedGpus) {
  for (const char* backend : {"cuda", "ptx"})
    expect_no_failure({.seed = 3,
                       .cases = effort(8, 100),
                       .subject = sharded({.backend = backend, .gpu = {.simulate = true}})});
}

// So a campaign under default math holds an allreduce of whole numbers to the evaluator's bits.
TEST(Devices, AreAllowedNoErrorInASumOfWholeNumbers) {
  Graph graph;
  const UOp sink = testing::program(graph, "input x: f32[50]\noutput y = sum(shard(x, [0, 1], 0) * x)\n");
  const Inputs inputs = testing::patterned_inputs(sink);
  std::vector<Array> results = evaluate(sink, inputs);
  results[0].set(0, Scalar::from_bits(DType::F32, results[0].at(0).bits() + 1));
  EXPECT_TRUE(Judge(sink, inputs, Standard::Default).objection(results));
}

TEST(Devices, AndGradientsAreKeptInAReproducer) {
  Graph graph;
  const Case sample = generate_sharded_case(graph, 0, 0, MathMode::Default, 4);
  Subject read;
  const Case again =
      read_reproducer(graph, {"case.tenet", write_reproducer(sample, {.gradients = true}, {})}, read);
  EXPECT_EQ(again.sink, sample.sink);
  EXPECT_EQ(again.allreduce, sample.allreduce);
  EXPECT_TRUE(read.gradients);
}

}  // namespace
}  // namespace tenet::fuzz
