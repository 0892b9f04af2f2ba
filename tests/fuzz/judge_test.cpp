#include "fuzz/judge/judge.h"

#include <gmock/gmock.h>

#include <cmath>

#include "fuzz/campaign/campaign.h"
#include "fuzz/judge/differential.h"
#include "ir/analysis/spec.h"
#include "ir/eval/arithmetic.h"
#include "ir/eval/evaluator.h"
#include "ir/program/tensor_program.h"
#include "tests/support/effort.h"
#include "tests/support/programs.h"

namespace tenet::fuzz {
namespace {

using ::testing::HasSubstr;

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
  const UOp sink = parse_tensor_program(graph, {"test.tenet", "input x: f32[2, 3]\noutput y = abs(x)"}).sink;
  for (const auto& [tamper, message] : faults) {
    const Compiler compiler = [&](UOp root, const CompileOptions&) {
      return std::make_unique<Tampered>(root, tamper);
    };
    const auto fault =
        find_fault(sink, {{"x", Array(DType::F32, {2, 3})}}, {.math = MathMode::Exact}, compiler);
    EXPECT_THAT(fault ? fault->message : "none", HasSubstr(message));
  }
}

Array floats(const std::vector<double>& values) {
  Array array(DType::F32, {std::ssize(values)});
  for (size_t i = 0; i < values.size(); ++i) array.set(i, Scalar::from_double(DType::F32, values[i]));
  return array;
}

/// What becomes of `result` for a scalar expression of the vector `x`: "passes", "fails" or "unjudged".
std::string fate_of(Standard standard, const std::string& expression, const std::vector<double>& x,
                    double result) {
  Graph graph;
  const UOp sink =
      testing::program(graph, fmt::format("input x: f32[{}]\noutput y = {}", x.size(), expression));
  Judge judge(sink, {{"x", floats(x)}}, standard);
  if (judge.objection(std::array{floats({result}).reshaped({})})) return "fails";
  return judge.take_counts().judged == 1 ? "passes" : "unjudged";
}

bool accepts(Standard standard, const std::string& expression, const std::vector<double>& x, double result) {
  return fate_of(standard, expression, x, result) != "fails";
}

TEST(Judge, ASumMayHaveAnyOrderOnlyIfTheModeSaysSo) {
  const std::vector<double> x{0x1p25, 1.5, -0x1p25};
  EXPECT_TRUE(accepts(Standard::Exact, "sum(x)", x, 0));
  EXPECT_FALSE(accepts(Standard::Exact, "sum(x)", x, 1.5));
  EXPECT_TRUE(accepts(Standard::Default, "sum(x)", x, 0));
  EXPECT_TRUE(accepts(Standard::Default, "sum(x)", x, 1.5));
  EXPECT_FALSE(accepts(Standard::Default, "sum(x)", x, 1000));
}

TEST(Judge, TheBoundFollowsTheSizeOfTheTerms) {
  const std::vector<double> x{0.1e-20, 0.2e-20, 0.3e-20};
  EXPECT_TRUE(accepts(Standard::Default, "sum(x)", x, 0.6e-20 * (1 + 2e-7)));
  EXPECT_FALSE(accepts(Standard::Default, "sum(x)", x, 0.6e-20 * (1 + 1e-5)));
  EXPECT_FALSE(accepts(Standard::Default, "sum(x)", x, NAN));
}

TEST(Judge, SumsThatAreExactInAnyOrderMustBeExact) {
  for (const Standard standard : {Standard::Default, Standard::Fast, Standard::Foreign}) {
    EXPECT_TRUE(accepts(standard, "sum(x)", {1, 2, 4}, 7));
    EXPECT_FALSE(accepts(standard, "sum(x)", {1, 2, 4}, std::nextafter(7.0F, 8.0F)));
  }
}

TEST(Judge, OnlyFastMathMayMoveAnElementwiseResult) {
  const double next = std::nextafter(1.0F / 3, 0.0F);
  EXPECT_FALSE(accepts(Standard::Default, "reshape(x / 3, [])", {1}, next));
  EXPECT_TRUE(accepts(Standard::Fast, "reshape(x / 3, [])", {1}, next));
  EXPECT_FALSE(accepts(Standard::Fast, "reshape(x / 3, [])", {1}, 0.33334));
}

TEST(Judge, OnlyAnOutsideCompilerMayHaveLooserFunctions) {
  const double loose = std::exp(0.5) * (1 + 5e-5);
  EXPECT_FALSE(accepts(Standard::Fast, "reshape(exp(x), [])", {0.5}, loose));
  EXPECT_TRUE(accepts(Standard::Foreign, "reshape(exp(x), [])", {0.5}, loose));
  EXPECT_FALSE(accepts(Standard::Foreign, "reshape(exp(x), [])", {0.5}, loose * 1.001));
}

TEST(Judge, AComparisonIsHeldOnlyWhereTheErrorCannotDecideIt) {
  const std::vector<double> x{0x1p25, 1.5, -0x1p25};
  EXPECT_TRUE(accepts(Standard::Default, "f32(sum(x) < 1)", x, 0));
  EXPECT_FALSE(accepts(Standard::Default, "f32(sum(x) < 1000)", x, 0));
}

TEST(Judge, InfinitiesInASumAreJudged) {
  for (const Standard standard : {Standard::Default, Standard::Fast}) {
    for (const double wrong : {-HUGE_VAL, 1.5, std::nan("")})
      EXPECT_EQ(fate_of(standard, "sum(x)", {0.5, INFINITY, 1}, wrong), "fails");
  }
  EXPECT_EQ(fate_of(Standard::Default, "sum(x * (x + 1))", {0.5, -INFINITY}, 0.75), "fails");
  EXPECT_EQ(fate_of(Standard::Default, "sum(x)", {INFINITY, 0.5, -INFINITY}, INFINITY), "fails");
  EXPECT_EQ(fate_of(Standard::Default, "sum(x) + 1", {0.1, 0.2}, INFINITY), "fails");
  // A partial sum may overflow in one order only, and a product within an fma not at all.
  EXPECT_EQ(fate_of(Standard::Default, "sum(x)", {3e38, -3e38, 3e38}, INFINITY), "unjudged");
  EXPECT_EQ(fate_of(Standard::Default, "sum(flip(x * 2, [true]))", {2e38, -1.5e38}, 1e38), "unjudged");
}

TEST(Judge, ACastKeepsItsBound) {
  const std::vector<double> x{0.1, 0.2, 0.7};
  EXPECT_EQ(fate_of(Standard::Default, "f32(i32(sum(x) * 1000))", x, 999), "passes");
  EXPECT_EQ(fate_of(Standard::Default, "f32(i32(sum(x) * 1000))", x, 998), "fails");
  EXPECT_EQ(fate_of(Standard::Default, "f32(f16(sum(x)))", x, 1 + 0x1p-10), "fails");
}

TEST(Judge, TheWorstOrderOfAVeryLongSumIsNoPass) {
  const std::string sum = "sum(expand(x, [100000]))";
  EXPECT_EQ(fate_of(Standard::Default, sum, {0.1}, 10'000.5), "passes");
  EXPECT_EQ(fate_of(Standard::Default, sum, {0.1}, 10'030), "unjudged");
  EXPECT_EQ(fate_of(Standard::Default, sum, {0.1}, 10'100), "fails");
}

TEST(Judge, ValuesFarFromOneAreJudgedUnlessARegroupingCouldOverflow) {
  for (const Standard standard : {Standard::Fast, Standard::Foreign}) {
    for (const double x : {1e30, 1e-30}) EXPECT_EQ(fate_of(standard, "sum(x * 3)", {x}, -3 * x), "fails");
    EXPECT_EQ(fate_of(standard, "sum(x * 1e-30 * x)", {1e30}, INFINITY), "unjudged");
  }
}

TEST(Judge, TheEvaluatorIsWithinEveryBound) {
  for (int number = 0; number < testing::effort(150, 5000); ++number) {
    Graph graph;
    const Case sample = generate_case(graph, 3, number, MathMode::Default);
    if (is_scheduled(sample.sink)) continue;
    const std::vector<Array> values = evaluate(sample.sink, sample.inputs);
    const Standard standard = std::array{Standard::Default, Standard::Fast, Standard::Foreign}[number % 3];
    const std::vector<ErrorBound> bounds = error_bounds(sample.sink, sample.inputs, {standard});
    for (size_t i = 0; i < values.size(); ++i) {
      for (int64_t at = 0; at < values[i].size(); ++at) {
        const Scalar value = values[i].at(at);
        const Scalar low = bounds[i].low.at(at);
        const Scalar high = bounds[i].high.at(at);
        const auto is_at_most = [](Scalar a, Scalar b) {
          return apply(Op::Le, DType::Bool, std::array{a, b}).bits() != 0;
        };
        const bool may_be_nan =
            value.is_nan() &&
            (low.is_nan() || (low.as_double() == -HUGE_VAL && high.as_double() == HUGE_VAL));
        ASSERT_TRUE(may_be_nan || (is_at_most(low, value) && is_at_most(value, high)))
            << fmt::format("case {}: {} is not from {} to {}", number, value, low, high);
      }
    }
  }
}

/// The evaluator, with each float output that is not zero negated.
std::unique_ptr<Executable> negating(UOp sink, const CompileOptions& /*options*/) {
  return std::make_unique<Tampered>(sink, [](std::vector<Array>& results, Inputs& /*inputs*/, int /*run*/) {
    const std::vector<Array> right = results;
    for (Array& result : results) {
      result = result.clone();
      for (int64_t at = 0; is_float(result.dtype()) && at < result.size(); ++at) {
        if (result.at(at).as_double() != 0)
          result.set(at, Scalar::from_double(result.dtype(), -result.at(at).as_double()));
      }
    }
    if (results == right) throw Declined("nothing is negated");
  });
}

TEST(SlowJudge, NegatedOutputsOfAnOutsideCompilerRarelyPass) {
  const CampaignReport report = run_campaign(
      {.cases = 100, .jobs = 1, .shrinks = false, .subject = {.compiler = negating, .is_foreign = true}});
  const int64_t passed = report.cases - report.declined - report.unjudged - std::ssize(report.failures);
  EXPECT_GE(report.failures.size(), 40);
  EXPECT_LE(passed, 1);
}

TEST(Judge, ACampaignCountsWhatItCouldNotJudge) {
  Graph graph;
  const UOp sink =
      testing::program(graph, "input x: f32[3]\noutput y = sum(x * 1e-30 * 1e35)\noutput z = x > 0");
  ElementCounts counts;
  EXPECT_FALSE(find_fault(sink, {{"x", floats({1e8, 1e8, 1e8})}}, {}, negating, Standard::Foreign, &counts));
  CampaignReport report{.cases = 1};
  report.count_elements(counts);
  EXPECT_EQ(report.judged_elements, 3);
  EXPECT_EQ(report.unjudged_elements, 1);
  EXPECT_EQ(report.unjudged, 1);
}

}  // namespace
}  // namespace tenet::fuzz
