#include "fuzz/judge/judge.h"

#include <gmock/gmock.h>

#include <cmath>

#include "fuzz/judge/differential.h"
#include "ir/evaluator.h"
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
  const UOp sink = parse_program(graph, {"test.tenet", "input x: f32[2, 3]\noutput y = abs(x)"});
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

/// Whether `result` may stand for a scalar expression of the vector `x`.
bool accepts(Standard standard, const std::string& expression, const std::vector<double>& x, double result) {
  Graph graph;
  const UOp sink =
      testing::program(graph, fmt::format("input x: f32[{}]\noutput y = {}", x.size(), expression));
  return !Judge(sink, {{"x", floats(x)}}, standard).objection(std::array{floats({result}).reshaped({})});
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

}  // namespace
}  // namespace tenet::fuzz
