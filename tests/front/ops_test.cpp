#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <numeric>

#include "front/ops/convolution.h"
#include "front/ops/functions.h"
#include "front/ops/neural.h"
#include "front/ops/reduction.h"
#include "ir/core/calls.h"
#include "ir/core/traverse.h"
#include "ir/core/typing.h"
#include "ir/eval/evaluator.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"
#include "ir/program/tensor_program.h"
#include "tests/front/backends.h"

namespace tenet::testing {
namespace {

using namespace ops;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Values = std::vector<double>;

Array array_of(DType type, const Shape& shape, const Values& values) {
  Array array(type, shape);
  for (int64_t i = 0; i < array.size(); ++i) array.set(i, Scalar::from_double(type, values.at(i)));
  return array;
}

Values counting(int count) {
  Values values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

/// Tells -0.0 from 0.0, and reads well when a test fails.
std::string text_of(const Array& array) {
  std::string text = format_as(type_of(array));
  for (int64_t i = 0; i < array.size(); ++i) text += " " + array.at(i).to_string();
  return text;
}

class Ops : public ::testing::Test {
 protected:
  /// An input, so that the back end computes with it and cannot fold it away.
  UOp input(const Shape& shape, const Values& values, DType type = DType::F32) {
    const std::string name = fmt::format("x{}", inputs.size());
    inputs.emplace(name, array_of(type, shape, values));
    return graph.make(Op::Param, {}, ParamArg{name, type, shape});
  }
  UOp vector(const Values& values, DType type = DType::F32) {
    return input({std::ssize(values)}, values, type);
  }

  void expect(UOp result, const Shape& shape, const Values& values) {
    const std::string expected = text_of(array_of(result.dtype(), shape, values));
    const UOp sink = graph.make(Op::Sink, {result}, Names{"y"});
    for (const std::string& backend : Registry().available()) {
      EXPECT_EQ(text_of(run_on(backend, sink, inputs).front()), expected) << backend << "\n"
                                                                          << print_program(sink);
    }
  }
  void expect(UOp result, const Values& values) { expect(result, {std::ssize(values)}, values); }

  Graph graph;
  Inputs inputs;
};

// Programs that other tensor compilers have got wrong.
using KnownTraps = Ops;

TEST_F(KnownTraps, AnOpDoesNotCrossAPad) {
  const UOp e = unary(Op::Exp, vector({1}));
  expect(concatenate(std::array{vector({1}), e}, 0), {1, evaluate_tensor(e, inputs).at(0).as_double()});
}

TEST_F(KnownTraps, AMaskDoesNotMoveUnderAReciprocal) {
  const UOp x = input({2, 2}, {1, 1, 1, 1});
  expect(pad(multiply(x, reciprocal(sum(x, {1}))), {{0, 0}, {1, 0}}), {3, 2}, {.5, .5, .5, .5, 0, 0});
}

TEST_F(KnownTraps, APadDoesNotMergeIntoAPool) {
  const UOp x = input({1, 1, 3}, {-1, -2, -3});
  expect(pool(ReduceKind::Maximum, pad(x, {{0, 0, 1}, {0, 0, 1}}), {{.size = 2}}), {1, 1, 4}, {0, -1, -2, 0});
  expect(pool(ReduceKind::Maximum, x, {{.size = 2, .before = 1, .after = 1}}), {1, 1, 4}, {-1, -1, -2, -3});
}

TEST_F(KnownTraps, AScatterReadsTheOldValues) {
  const UOp a = vector(counting(5));
  expect(scatter(a, vector({1, 2, 3, 4}, DType::I64), slice(a, 0, 0, -1), 0), {0, 0, 1, 2, 3});
  expect(scatter(a, iota(graph, DType::I64, 5), flip(a, 0), 0), {4, 3, 2, 1, 0});
}

/// Checks the first result of the statements, when the state `a` counts from 0.
void expect_assigned(int64_t size, const std::string& statements, const std::string& right) {
  Graph graph;
  const auto parsed = [&](const std::string& text) {
    return parse_tensor_program(graph, {"test.tenet", text}).sink;
  };
  const UOp sink = parsed(fmt::format("state a: i32[{}]\n{}", size, statements));
  const Array start = evaluate_tensor(iota(graph, DType::I32, size));
  for (const std::string& backend : Registry().available())
    EXPECT_TRUE(run_on(backend, sink, {{"a", start}})[0] == evaluate(parsed("output y = " + right), {})[0])
        << backend;
}

TEST_F(KnownTraps, AnAssignmentMayOverlapWhatItReads) {
  expect_assigned(5, "assign shrink(a, [1], [4]) = shrink(a, [0], [4])", "i32([0, 0, 1, 2, 3])");
  expect_assigned(2000001, "assign shrink(a, [1], [2000000]) = shrink(a, [0], [2000000])",
                  "max(iota(i32, 2000001) - 1, 0)");
  expect_assigned(4, "assign a = flip(a, [true])", "i32([3, 2, 1, 0])");
}

TEST_F(KnownTraps, AWriteWaitsForEarlierReads) {
  expect_assigned(3, "state d: i32[3]\nassign d = a\nassign a = a + 1\noutput d", "i32([0, 1, 2])");
}

TEST_F(KnownTraps, EmptyAxes) {
  const UOp x = input({2, 0, 4}, {});
  expect(cumsum(x, 1), {2, 0, 4}, {});
  expect(cumsum(x, 2), {2, 0, 4}, {});
  expect(sum(x, {1}), {2, 4}, Values(8, 0));
}

TEST_F(KnownTraps, AMaximumIsNotASum) {
  expect(amax(stack(std::array{vector({1}), vector({2})}, 0), {0}), {2});
}

TEST_F(KnownTraps, HalvesAccumulateInF32) {
  const UOp ones = vector(Values(4096, 1), DType::F16);
  expect(sum(ones, {0}), {}, {4096});
  expect(matmul(ones, ones), {}, {4096});
  expect(mean(ones * scalar_like(ones, 100), {0}), {}, {100});
}

TEST_F(KnownTraps, AnOffsetMayPassTwoToThe31) {
  // Only the page that is written takes up memory.
  Array blocks(DType::U8, {(1 << 21) + 1, 1024});
  blocks.set(2147483653, Scalar::from_int(DType::U8, 7));
  inputs.emplace("blocks", blocks);
  const UOp x = graph.make(Op::Param, {}, ParamArg{"blocks", DType::U8, blocks.shape()});
  expect(narrow(take(x, input({}, {1 << 21}, DType::I32), 0), 0, 4, 3), {0, 7, 0});
}

TEST_F(KnownTraps, NegativeStrides) {
  expect(slice(vector(counting(10)), 0, 5, 0, -1), {5, 4, 3, 2, 1});
  expect(slice(vector(counting(10)), 0, 0, 5, -1), {});
}

TEST_F(KnownTraps, AReductionKeepsNan) {
  const UOp x = vector({3, NAN, 5, NAN});
  expect(amax(x, {0}), {}, {NAN});
  expect(argmax(x, 0), {}, {1});
  expect(position_of_extreme(ReduceKind::Minimum, x, 0), {}, {1});
}

TEST_F(KnownTraps, IntegersWrap) {
  expect(less(vector({250}, DType::U8) + 10, 20), {1});
  const UOp narrowed = astype(vector({200}, DType::U8), DType::I8);
  expect(maximum(narrowed, scalar_like(narrowed, 0)), {0});
  expect(floor_div(floor_div(vector({-5}, DType::I32), 65536), 65536), {-1});
}

TEST_F(KnownTraps, IntegersAreNotBools) {
  const UOp a = vector(counting(8), DType::I32);
  expect((a & constant_like(a, 6)) & a, {0, 0, 2, 2, 4, 4, 6, 6});
}

TEST_F(KnownTraps, NothingCancels) {
  const UOp x = vector({1e-8});
  expect(x / (x + 1), {1e-8});
}

TEST_F(Ops, NegativeZeroSurvives) {
  const UOp x = vector({-0.0, 1});
  expect(concatenate(std::array{x, vector({}), x}, 0), {-0.0, 1, -0.0, 1});
  expect(pad(x, {{1}, {0}}, scalar_like(x, -0.0)), {-0.0, -0.0, 1});
  for (const auto odd : {ops::expm1, ops::log1p, ops::asin, ops::atan, ops::sinh, ops::asinh, ops::atanh})
    expect(odd(vector({-0.0, 0, 0x1p-149, NAN})), {-0.0, 0, 0x1p-149, NAN});
}

TEST_F(Ops, ReluIsTheMaximumWithZero) { expect(relu(vector({-0.0, -1, 2, NAN})), {0, 0, 2, NAN}); }

TEST_F(Ops, SmallResultsAreNotRoundedAway) {
  expect(ops::expm1(vector({1e-10, -INFINITY, INFINITY})), {1e-10, -1, INFINITY});
  expect(ops::log1p(vector({1e-10, -1, -2, INFINITY})), {1e-10, -INFINITY, NAN, INFINITY});
  EXPECT_NEAR(evaluate_tensor(log_softmax(vector({0, -18, -18}), {0}), inputs).at(0).as_double(),
              -2 * std::exp(-18.0), 1e-14);
}

TEST_F(Ops, PositionsCountFromTheEndAndAreHarmlessOutOfRange) {
  const UOp x = input({2, 3}, {1, 2, 3, 4, 5, 6});
  expect(take(x, input({2, 2}, {-1, 0, 3, -4}, DType::I8), 1), {2, 2, 2}, {3, 1, 0, 0, 6, 4, 0, 0});
  expect(take(vector(counting(200)), vector({-1}, DType::I8), 0), {199});
  expect(gather(x, input({1, 2}, {1, -2}, DType::I32), 0), {1, 2}, {4, 2});
  expect(scatter(x, input({1, 3}, {-1, 2, 7}, DType::I32), input({1, 3}, {7, 8, 9}), 1), {2, 3},
         {1, 2, 8, 4, 5, 6});
}

TEST_F(Ops, IntegerPowersAreExact) {
  const UOp powers = power(vector({2, -1, 1, 3, -2}, DType::I64), vector({-1, -3, -2, 0, 5}, DType::I32));
  expect(powers, {0, -1, 1, 1, -32});
  const UOp large = power(vector({3}, DType::I64), vector({39}, DType::I64));
  expect(equal(large, constant_like(large, 4052555153018976267)), {1});
}

TEST_F(Ops, SoftplusKeepsSmallAndLargeValues) {
  expect(softplus(vector({-INFINITY, 200, INFINITY})), {0, 200, INFINITY});
  EXPECT_NEAR(evaluate_tensor(softplus(vector({-20})), inputs).at(0).as_double(), std::exp(-20.0), 1e-15);
}

TEST_F(Ops, SlicesFollowPython) {
  constexpr int kSize = 7;
  const UOp x = vector(counting(kSize));
  const Ints bounds = {INT64_MIN, -9, -7, -3, -1, 0, 1, 2, 6, 7, 9, INT64_MAX};
  for (const int64_t step : Ints{INT64_MIN, -5, -3, -2, -1, 1, 2, 3, 4, 6, INT64_MAX}) {
    const auto clamped = [&](int64_t bound) {
      return std::clamp<Wide>(bound < 0 ? bound + kSize : bound, step < 0 ? -1 : 0,
                              step < 0 ? kSize - 1 : kSize);
    };
    for (const int64_t start : bounds) {
      for (const int64_t stop : bounds) {
        Values expected;
        for (Wide i = clamped(start); step > 0 ? i < clamped(stop) : i > clamped(stop); i += step) {
          expected.push_back(static_cast<double>(i));
        }
        EXPECT_EQ(text_of(evaluate_tensor(slice(x, 0, start, stop, step), inputs)),
                  text_of(array_of(DType::F32, {std::ssize(expected)}, expected)))
            << start << ":" << stop << ":" << step;
      }
    }
  }
}

TEST_F(Ops, WindowsPickTheRightElements) {
  constexpr int kLength = 9;
  const UOp x = vector(counting(kLength));
  for (int size = 1; size <= kLength; ++size) {
    for (int dilation = 1; dilation <= kLength && (size - 1) * dilation < kLength; ++dilation) {
      for (int stride = 1; stride <= 2 * kLength + 2; ++stride) {
        Values expected;
        for (int j = 0; j < size; ++j) {
          for (int start = 0; start + (size - 1) * dilation < kLength; start += stride) {
            expected.push_back(start + j * dilation);
          }
        }
        EXPECT_EQ(text_of(evaluate_tensor(sliding_window(x, 0, size, stride, dilation), inputs)),
                  text_of(array_of(DType::F32, {size, std::ssize(expected) / size}, expected)));
      }
    }
  }
}

TEST_F(Ops, AScalarIsNeverExpanded) {
  const UOp x = input({2, 3}, counting(6));
  const UOp two = constant(graph, array_of(DType::F32, {1, 1}, {2}));
  EXPECT_EQ(multiply(x, two), x * scalar_like(x, 2));
  EXPECT_EQ(power(x, two), x * x);
  expect(add(vector({1}), full(graph, {2, 1}, two[0].value())), {2, 1}, {3, 3});
}

TEST_F(Ops, ProductsAreOneSumOverTheLastAxesOfTwoExpandedViews) {
  const auto check = [](UOp call, const Shape& products, const Ints& axes) {
    const UOp result = with_calls_inlined(call);
    ASSERT_EQ(result.op(), Op::Cast);
    const UOp total = result[0];
    ASSERT_EQ(find_all(result, Op::Reduce), UOps{total});
    EXPECT_EQ(total.arg_as<ReduceArg>(), (ReduceArg{ReduceKind::Sum, axes}));
    ASSERT_EQ(total[0].op(), Op::Mul);
    EXPECT_EQ(type_of(total[0]), (TensorType{DType::F32, products}));
    for (const UOp operand : total[0].sources()) EXPECT_EQ(operand.op(), Op::Expand);
  };
  const auto halves = [&](const Shape& shape) { return input(shape, counting(1000), DType::F16); };
  check(matmul(halves({2, 3, 4}), halves({4, 5})), {2, 3, 5, 4}, {3});
  check(convolve(halves({2, 3, 6, 7}), halves({4, 3, 2, 3}), {{.size = 2}, {.size = 3, .stride = 2}}),
        {2, 4, 5, 3, 1, 3, 2, 3}, {4, 5, 6, 7});
}

TEST_F(Ops, UnsuitableOperandsAreExplained) {
  const UOp x = input({2, 3}, counting(6));
  const std::vector<std::pair<std::function<UOp()>, std::string>> cases = {
      {[&] { return add(x, vector({1, 2})); }, "[2, 3] and [2] do not broadcast"},
      {[&] { return matmul(x, x); }, "matrix product of f32[2, 3] and f32[2, 3]"},
      {[&] { return sum(x, {2}); }, "rank 2 has no axis 2"},
      {[&] { return sum(x, {1, -1}); }, "axis 1 twice"},
      {[&] { return view(x, {-1, 4}); }, "cannot reshape"},
      {[&] { return view(x, {-1, -1}); }, "cannot reshape"},
      {[&] { return squeeze(x, {0}); }, "its size is not 1"},
      {[&] { return slice(x, 0, 0, 1, 0); }, "step of 0"},
      {[&] { return concatenate(std::array{x, vector({1})}, 0); },
       "concat(f32[2, 3], f32[1], 0): their ranks differ"},
      {[&] { return sliding_window(x, 1, 4); }, "does not fit"},
      {[&] { return argmax(vector({}), 0); }, "is empty"},
      {[&] { return take(x, x, 0); }, "must be integers"},
      {[&] { return convolve(x, x, {{.size = 3}}); }, "does not have 1 spatial axes"},
  };
  for (const auto& [build, complaint] : cases)
    EXPECT_THAT(build, ThrowsMessage<InputError>(HasSubstr(complaint)));
}

}  // namespace
}  // namespace tenet::testing
