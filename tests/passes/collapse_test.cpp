// Sums that are quadratic as written must compile to kernels with no reduction left.

#include <gtest/gtest.h>

#include <cmath>

#include "ir/eval/evaluator.h"
#include "passes/codegen/lower.h"
#include "passes/kernel_graph.h"
#include "passes/schedule/schedule.h"
#include "tests/support/programs.h"

namespace tenet {
namespace {

constexpr std::array kModes = {MathMode::Exact, MathMode::Default, MathMode::Fast};
constexpr std::array kIntegers = {"i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"};
constexpr std::array kFloats = {"f16", "bf16", "f32", "f64"};

/// Whether any kernel still reduces. It also checks the values, and that each kernel can be lowered.
bool reduces(const std::string& text, MathMode mode, const Inputs& given = {}) {
  Graph graph;
  PassContext context({.licences = granted_by(mode), .check_stages = true});
  const UOp sink = testing::program(graph, text);
  const UOp kernel_graph = get_kernel_graph(sink, context);
  Inputs inputs = given;
  inputs.merge(testing::patterned_inputs(sink));
  EXPECT_EQ(evaluate(kernel_graph, inputs), evaluate(sink, inputs)) << text;
  bool found = false;
  for (const UOp call : calls_of(kernel_graph)) {
    full_rewrite(call[0], context);
    found |= !find_all(call[0], Op::Fold).empty();
  }
  return found;
}

void expect_collapse_at_every_type(const std::function<std::string(const char*)>& program) {
  for (const auto& types : {std::span<const char* const>(kIntegers), std::span<const char* const>(kFloats)}) {
    for (const char* type : types) {
      for (const MathMode mode : kModes)
        EXPECT_FALSE(reduces(program(type), mode)) << name_of(mode) << '\n' << program(type);
    }
  }
}

std::string mask_sum(const char* position, const char* mask, const char* type) {
  return fmt::format(
      "row = reshape(iota({0}, 9), [9, 1])\ncolumn = iota({0}, 13)\noutput y = sum({1}({2}), [1])", position,
      type, mask);
}

/// The running sums of a vector of 6, made of views as the importer makes them.
std::string running_sums(const std::string& vector) {
  return fmt::format(
      "repeated = reshape(expand(reshape(pad({}, [5], [0]), [1, 11]), [7, 11]), [77])\n"
      "output y = sum(shrink(reshape(shrink(repeated, [0], [72]), [6, 12]), [0, 0], [6, 6]), [0])",
      vector);
}

/// Five rows of a table of 7 by 3, by way of a mask called `hot`.
std::string embedding(const char* id_type, const char* type, const std::string& product) {
  return fmt::format(
      "input ids: {0}[5]\ninput table: {1}[7, 3]\n"
      "hot = reshape(reshape(ids, [5, 1]) == iota({0}, 7), [5, 7, 1])\noutput y = sum({2}, [1])",
      id_type, type, product);
}

Array array_of(DType type, const Shape& shape, const std::function<Scalar(int64_t)>& element) {
  Array array(type, shape);
  for (int64_t i = 0; i < array.size(); ++i) array.set(i, element(i));
  return array;
}

TEST(Collapse, ATriangularMaskSumsToAnArange) {
  expect_collapse_at_every_type([](const char* type) { return mask_sum("i32", "column <= row", type); });
}

TEST(Collapse, HoweverTheTriangleIsSpelt) {
  for (const char* mask : {"column < row", "column > row", "column >= row", "not column < row",
                           "column + 2 <= row", "column - row <= 3", "row - column >= -1", "row - column < 2",
                           "column + row < 10", "column == row", "column - row >= 0 and column - row < 3"}) {
    for (const char* position : {"i32", "i64"})
      EXPECT_FALSE(reduces(mask_sum(position, mask, "f32"), MathMode::Exact)) << position << ": " << mask;
  }
  EXPECT_FALSE(reduces(mask_sum("f32", "column <= row", "f32"), MathMode::Exact));
}

TEST(Collapse, RunningSumsOfOnesAreAnArange) {
  expect_collapse_at_every_type(
      [](const char* type) { return running_sums(fmt::format("expand({}(1), [6])", type)); });
  EXPECT_FALSE(reduces(running_sums("f32([1, 1, 1, 1, 1, 1])"), MathMode::Exact));
  EXPECT_TRUE(reduces(running_sums("f32([1, 1, 1, 1, 1, 2])"), MathMode::Exact));
  EXPECT_FALSE(reduces(running_sums("pad(expand(f32(1), [5]), [1], [0])"), MathMode::Exact));
}

TEST(Collapse, RunningSumsOfAStepNeedALicenceOnlyInFloats) {
  EXPECT_FALSE(reduces("input step: i32[1]\n" + running_sums("expand(step, [6])"), MathMode::Exact));
  EXPECT_TRUE(reduces(running_sums("expand(f32(0.1), [6])"), MathMode::Exact));
  EXPECT_FALSE(reduces(running_sums("expand(f32(0.5), [6])"), MathMode::Fast));
}

TEST(Collapse, ALengthMayFillItsType) {
  const std::array<Wide, 4> lengths = {INT64_MIN, 3, 100, INT64_MAX};
  const Inputs inputs = {{"length", array_of(DType::I64, {4, 1}, [&](int64_t i) {
                            return Scalar::from_int(DType::I64, lengths[i]);
                          })}};
  for (const char* mask : {"at < length", "at + 1 <= length", "length < at", "at - 2 == length"}) {
    const std::string text =
        fmt::format("input length: i64[4, 1]\nat = iota(i64, 9)\noutput y = sum(i32({}), [1])", mask);
    EXPECT_FALSE(reduces(text, MathMode::Exact, inputs)) << mask;
  }
}

TEST(Collapse, AOneHotChoiceIsAGather) {
  expect_collapse_at_every_type(
      [](const char* type) { return embedding("i32", type, "where(hot, table, 0)"); });
  for (const char* id_type : kIntegers)
    EXPECT_FALSE(reduces(embedding(id_type, "f32", "where(hot, table, 0)"), MathMode::Exact)) << id_type;
}

TEST(Collapse, AOneHotProductIsAGatherInIntegers) {
  for (const char* type : kIntegers) {
    for (const MathMode mode : kModes)
      EXPECT_FALSE(reduces(embedding("i64", type, fmt::format("{}(hot) * table", type)), mode)) << type;
  }
  EXPECT_FALSE(reduces(embedding("i32", "i32", "table * where(hot, i32(1), 0)"), MathMode::Exact));
}

TEST(Collapse, AOneHotProductOfFloatsKeepsItsNaNsUnlessLicensed) {
  const Inputs infinite = {{"table", array_of(DType::F32, {7, 3}, [](int64_t i) {
                              return Scalar::from_double(DType::F32, i == 20 ? HUGE_VAL : -0.0);
                            })}};
  EXPECT_FALSE(reduces(embedding("i32", "f32", "where(hot, table, 0)"), MathMode::Exact, infinite));
  EXPECT_TRUE(reduces(embedding("i32", "f32", "f32(hot) * table"), MathMode::Exact, infinite));
  EXPECT_TRUE(reduces(embedding("i32", "f32", "f32(hot) * table"), MathMode::Default, infinite));
  for (const char* type : kFloats)
    EXPECT_FALSE(reduces(embedding("i32", type, fmt::format("{}(hot) * table", type)), MathMode::Fast))
        << type;
}

}  // namespace
}  // namespace tenet
