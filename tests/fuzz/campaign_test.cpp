#include "fuzz/campaign.h"

#include <gmock/gmock.h>

#include "fuzz/generator.h"
#include "ir/build.h"
#include "ir/evaluator.h"
#include "ir/spec.h"
#include "ir/text.h"
#include "ir/traverse.h"
#include "tests/support/effort.h"

namespace tenet::fuzz {
namespace {

using testing::effort;
using ::testing::HasSubstr;

void expect_no_failure(const Campaign& campaign) {
  const CampaignReport report = run_campaign(campaign);
  for (const Failure& failure : report.failures) {
    ADD_FAILURE() << command_for(campaign, failure.number) << ": " << failure.message;
  }
  EXPECT_EQ(report.cases, campaign.cases);
  EXPECT_GE(report.median_ops, 10);
  EXPECT_GT(report.share_with_reductions, 1.0 / 3);
}

TEST(Campaign, LlvmGivesTheEvaluatorsBits) { expect_no_failure({.seed = 1, .cases = effort(200, 10'000)}); }

TEST(Campaign, LlvmKeepsThePromiseOfDefaultMath) {
  expect_no_failure({.seed = 2, .cases = effort(60, 3000), .compile = {.math = MathMode::Default}});
}

TEST(Campaign, ScheduledProgramsPrintParseAndKeepTheirValues) {
  for (int number = 0; number < effort(30, 1000); ++number) {
    Graph graph;
    const Case sample = generate_case(graph, 3, number);
    const CompileOptions options{.math = MathMode::Exact, .random_actions = sample.random_actions};
    const auto reparsed = [&](const std::string& text) {
      const UOp root = parse_program(graph, {"dump", text});
      EXPECT_EQ(print_program(root), text);
      return root;
    };
    for (const char* stage : {"kernel-graph", "optimized"}) {
      const std::string text = emit(sample.sink, stage, options);
      if (text.find("...") != std::string::npos) continue;  // a long constant was elided
      EXPECT_TRUE(evaluate(reparsed(text), sample.inputs) == evaluate(sample.sink, sample.inputs)) << text;
    }
    const std::string linears = emit(sample.sink, "linear", options) + "\n#";
    for (size_t start = 0; (start = linears.find("tenet 1", start)) != std::string::npos; ++start) {
      check_stage(reparsed(linears.substr(start, linears.find("\n#", start) - start)), Stage::Linear);
    }
  }
}

/// The evaluator, after which `tamper` may change the results and the inputs.
class Tampered : public Executable {
 public:
  using Tamper = std::function<void(std::vector<Array>& results, Inputs& inputs, int run)>;
  Tampered(UOp sink, Tamper tamper) : sink_(sink), tamper_(std::move(tamper)) {}

  const std::vector<Array>& run(const Inputs& inputs) override {
    results_ = evaluate(sink_, inputs);
    Inputs same_storage = inputs;
    tamper_(results_, same_storage, ++runs_);
    return results_;
  }

 private:
  UOp sink_;
  Tamper tamper_;
  std::vector<Array> results_;
  int runs_ = 0;
};

TEST(Differential, NamesEachKindOfFault) {
  const auto number = [](double value) { return Scalar::from_double(DType::F32, value); };
  const std::pair<Tampered::Tamper, const char*> faults[] = {
      {[](auto&, auto&, int) {}, "none"},
      {[&](auto& results, auto&, int) { results[0].set(4, number(-0.0)); },
       "y[1, 1] is -0.0, and the evaluator gives 0.0"},
      {[](auto& results, auto&, int) { results[0] = results[0].reshaped({6}); },
       "y is f32[6], not f32[2, 3]"},
      {[](auto& results, auto&, int) { results.clear(); }, "there are 0 results"},
      {[&](auto& results, auto&, int run) { results[0].set(0, number(run - 1)); }, "on the second run"},
      {[&](auto&, auto& inputs, int) { inputs.at("x").set(0, number(-0.0)); }, "changed an input"},
      {[](auto&, auto&, int) { fail<InternalError>("oops"); }, "threw: oops"},
  };
  Graph graph;
  const UOp sink = parse_program(graph, {"test.tenet", "input x: f32[2, 3]\noutput y = abs(x)"});
  for (const auto& [tamper, message] : faults) {
    const Compiler compiler = [&](UOp root, const CompileOptions&) {
      return std::make_unique<Tampered>(root, tamper);
    };
    EXPECT_THAT(find_fault(sink, {{"x", Array(DType::F32, {2, 3})}}, {}, compiler).value_or("none"),
                HasSubstr(message));
  }
}

/// Compiles `max` as a comparison, which is wrong only for NaNs and zeros.
std::unique_ptr<Executable> compile_with_naive_max(UOp sink, const CompileOptions& /*options*/) {
  const UOp changed = transform(sink, [](UOp node, std::span<const UOp> x) {
    return node.op() == Op::Max ? where(binary(Op::Lt, x[0], x[1]), x[1], x[0]) : node.with_sources(x);
  });
  return compile(changed, {.backend = "eval"});
}

TEST(Campaign, FindsAPlantedFaultAndReproducesIt) {
  const CampaignReport report = run_campaign({.most_failures = 1, .compiler = compile_with_naive_max});
  ASSERT_FALSE(report.failures.empty());
  const Failure& failure = report.failures[0];

  const Campaign again{.first_case = failure.number, .cases = 1, .compiler = compile_with_naive_max};
  EXPECT_EQ(run_campaign(again).failures.at(0).reproducer, failure.reproducer);

  Graph graph;
  std::vector<DeclaredInput> declared;
  const UOp sink = parse_program(graph, {"reproducer.tenet", failure.reproducer}, &declared);
  Inputs inputs;
  for (const DeclaredInput& input : declared) inputs[input.name()] = input.default_value.value();
  EXPECT_EQ(find_fault(sink, inputs, {}, compile_with_naive_max), failure.message);
}

}  // namespace
}  // namespace tenet::fuzz
