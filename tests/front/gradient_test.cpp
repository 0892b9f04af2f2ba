#include "front/transforms/gradient.h"

#include <gmock/gmock.h>

#include "ir/core/traverse.h"
#include "ir/eval/evaluator.h"
#include "ir/program/specialize.h"
#include "tests/support/programs.h"

namespace tenet {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Values = std::vector<double>;

Array vector_of(const Values& values) {
  Array array(DType::F64, {std::ssize(values)});
  for (int64_t i = 0; i < array.size(); ++i) array.set(i, Scalar::from_double(DType::F64, values[i]));
  return array;
}

Values values_of(const Array& array) {
  Values values;
  for (int64_t i = 0; i < array.size(); ++i) values.push_back(array.at(i).as_double());
  return values;
}

/// The gradient of the sum of an expression in the vector `x`, after it has been printed and parsed again.
Values gradient(const std::string& expression, const Values& x, int order = 1) {
  Graph graph;
  UOp sink = testing::program(graph, fmt::format("input x: f64[{}]\noutput y = {}\n", x.size(), expression));
  for (; order > 0; --order)
    sink = testing::program(graph, print_program(with_gradients(sink, sink.arg_as<Names>().back())));
  return values_of(evaluate(sink, {{"x", vector_of(x)}}).back());
}

TEST(Gradient, MakesTheDocumentedChoicesAtKinksAndTies) {
  EXPECT_THAT(gradient("abs(x)", {-2, 0, 3}), ElementsAre(-1, 0, 1));
  EXPECT_THAT(gradient("max(x, 1)", {0, 1, 2}), ElementsAre(0, 0.5, 1));
  EXPECT_THAT(gradient("min(1, x)", {0, 1, 2}), ElementsAre(1, 0.5, 0));
  EXPECT_THAT(gradient("maximum(x)", {3, 1, 3, 3, 3}), ElementsAre(0.25, 0, 0.25, 0.25, 0.25));
  EXPECT_THAT(gradient("minimum(x)", {1, NAN}), ElementsAre(0, 0));
  EXPECT_THAT(gradient("floor(x) + round(x) + f64(i32(x)) + f64(x < 1)", {0.5, 1}), ElementsAre(0, 0));
  EXPECT_THAT(gradient("sqrt(x)", {0, 4}), ElementsAre(HUGE_VAL, 0.25));
  EXPECT_THAT(gradient("x ** 0", {0, 2}), ElementsAre(0, 0));
  EXPECT_THAT(gradient("f64(0) ** x", {0, 2}), ElementsAre(0, 0));
}

TEST(Gradient, OfALargeEvenPowerHasTheSignOfTheBase) {
  EXPECT_THAT(gradient("x ** 1e30", {-1, 1}), ElementsAre(-1e30, 1e30));
}

TEST(Gradient, OfAProductTakesZeros) {
  EXPECT_THAT(gradient("product(x)", {2, 3, 4}), ElementsAre(12, 8, 6));
  EXPECT_THAT(gradient("product(x)", {2, 0, 4}), ElementsAre(0, 8, 0));
  EXPECT_THAT(gradient("product(x)", {0, 0, 4}), ElementsAre(0, 0, 0));
  EXPECT_THAT(gradient("product(x)", {0, 2, 3}, 2), ElementsAre(5, 3, 2));
  EXPECT_THAT(gradient("product(x)", {0, 0, 0}, 3), ElementsAre(2, 2, 2));
  EXPECT_THAT(gradient("product(reshape(x, [2, 3]))", {1, 2, 3, 0, 4, 5}), ElementsAre(0, 0, 0, 120, 0, 0));
}

TEST(Gradient, OfAProductNeedsNoQuotient) {
  EXPECT_THAT(gradient("product(x)", {0x1p-600, 0x1p-600}), ElementsAre(0x1p-600, 0x1p-600));
  EXPECT_THAT(gradient("product(x)", {HUGE_VAL, 2}), ElementsAre(2, HUGE_VAL));
}

TEST(Gradient, OfAProductTakesASymbolicSize) {
  Graph graph;
  const UOp sink =
      with_gradients(testing::program(graph, "dim n: 0..5\ninput x: f64[n]\noutput y = product(x)\n"));
  const auto at = [&](const Values& x) { return values_of(evaluate(sink, {{"x", vector_of(x)}}).back()); };
  EXPECT_THAT(at({}), ElementsAre());
  EXPECT_THAT(at({2, 0, 4}), ElementsAre(0, 8, 0));
  EXPECT_THAT(at({1, 2, 3, 4, 5}), ElementsAre(120, 60, 40, 30, 24));
}

TEST(Gradient, AZeroCotangentHidesAnInfiniteSlope) {
  EXPECT_THAT(gradient("where(x > 0, tanh(log(x)), x)", {-1, 0, 1}), ElementsAre(1, 1, 1));
  EXPECT_THAT(gradient("where(x == 0, x, x / x)", {0}), ElementsAre(1));
  EXPECT_THAT(gradient("where(x < 9, x * exp(x), x)", {1000}), ElementsAre(1));
  EXPECT_THAT(gradient("max(sqrt(x), 1) + shrink(x ** 0.5, [1], [1])", {0, 4}), ElementsAre(0, 0.75));
  EXPECT_THAT(gradient("1 / (1 + exp(-x))", {-1000}), ElementsAre(0));
  EXPECT_THAT(gradient("where(x > 0, log(x), x * x)", {0}, 2), ElementsAre(2));
}

TEST(Gradient, AZeroFactorHidesAnInfiniteCotangent) {
  EXPECT_THAT(gradient("sqrt(sum(x * x))", {0, 0}), ElementsAre(0, 0));
  EXPECT_THAT(gradient("f64(0) / x", {0x1p-1070}), ElementsAre(0));
}

TEST(Gradient, AZeroCotangentStillHasItsOwnDerivative) {
  EXPECT_THAT(gradient("sin(x) * sin(x)", {0}, 2), ElementsAre(2));
  EXPECT_THAT(gradient("x ** (x - 1)", {1}, 2), ElementsAre(2));
}

TEST(Gradient, OfAMatrixProductIsMatrixProducts) {
  Graph graph;
  const UOp sink = with_vjp(
      testing::program(graph, "input a: f32[2, 1, 4]\ninput b: f32[1, 3, 4]\noutput y = sum(a * b, [2])\n"));
  EXPECT_THAT(find_all(sink, Op::Where), ElementsAre());
}

TEST(Gradient, FollowsPositions) {
  EXPECT_THAT(gradient("gather(x, [2, 0, 2, 7, -1], 0) * [1, 2, 4, 8, 16]", {1, 1, 1}), ElementsAre(2, 0, 5));
  EXPECT_THAT(gradient("scatter(f64([0, 0]), [1, 0, 1, 5], x, 0) * [3, 4]", {1, 1, 1, 1}),
              ElementsAre(0, 3, 4, 0));
  EXPECT_THAT(gradient("put(x, [1], shrink(x, [0], [1]) * 5)", {1, 1, 1}), ElementsAre(6, 0, 1));
}

TEST(Gradient, OfALongGatherSortsItsPositions) {
  Values counts(40);
  for (int i = 0; i < 100; ++i) {
    if (const int place = i * i % 47 - 3; place >= 0 && place < 40) ++counts[place];
  }
  EXPECT_EQ(gradient("gather(x, iota(i32, 100) * iota(i32, 100) % 47 - 3, 0)", Values(40)), counts);
}

TEST(Gradient, CanBeTakenAgain) {
  EXPECT_THAT(gradient("x * x * x", {2, -1}, 2), ElementsAre(12, -6));
  EXPECT_THAT(gradient("x * x * x", {2, -1}, 3), ElementsAre(6, 6));
}

TEST(Gradient, StopsAtDetachAndPassesThroughOtherAnnotations) {
  EXPECT_THAT(gradient("x * detach(x)", {2, 3}), ElementsAre(2, 3));
  EXPECT_THAT(gradient("shard(x, [0, 1], 0) * copy(x, [0, 1])", {2, 3}), ElementsAre(4, 6));
}

TEST(Gradient, RefusesABitcastByName) {
  for (const char* expression : {"bitcast(f64, bitcast(i64, x) & 255)", "f64(bitcast(i64, x))"})
    EXPECT_THAT([&] { gradient(expression, {1}); },
                ThrowsMessage<NoDerivative>(HasSubstr("`bitcast` has no derivative")));
  EXPECT_THAT(gradient("where(bitcast(i64, x) < 0, -x, x)", {-1, 1}), ElementsAre(-1, 1));
  EXPECT_THAT(gradient("x * detach(bitcast(f64, bitcast(i64, x)))", {3}), ElementsAre(3));
}

TEST(Gradient, TakesSymbolicSizesAndFunctions) {
  Graph graph;
  const UOp sink = with_gradients(testing::program(graph,
                                                   "dim n: 1..9\ninput x: f64[n]\ninput w: f64[1]\n"
                                                   "fn twice(t: f64[n]) -> f64[n]:\n  return t + t\n"
                                                   "output y = maximum(pad(twice(x * w), [n], [1]))\n"));
  EXPECT_THAT(sink.arg_as<Names>(), ElementsAre("y", "x.grad", "w.grad"));
  const std::vector<Array> results = evaluate(sink, {{"x", vector_of({1, 5, 2})}, {"w", vector_of({3})}});
  EXPECT_THAT(values_of(results[1]), ElementsAre(0, 6, 0));
  EXPECT_THAT(values_of(results[2]), ElementsAre(10));
}

}  // namespace
}  // namespace tenet
