// Kernels written by hand: with views and shaped stores, with symbolic sizes, and with very large buffers.

#include <gmock/gmock.h>
#include <sys/mman.h>

#include "ir/core/typing.h"
#include "ir/eval/evaluator.h"
#include "passes/codegen/clean_movement.h"
#include "passes/codegen/linear.h"
#include "tests/backends/built_kernel.h"
#include "tests/support/interpreter.h"
#include "tests/support/programs.h"

namespace tenet {
namespace {

using ::testing::HasSubstr;

std::vector<Array> patterned_arguments(UOp kernel) {
  std::vector<Array> arguments;
  for (const UOp buffer : find_all(kernel, Op::Buffer)) {
    if (!in_space(buffer, Space::Argument)) continue;
    const size_t id = buffer.arg_as<BufferArg>().id;
    while (arguments.size() <= id) arguments.emplace_back(DType::U8, Shape{1});
    arguments[id] = testing::patterned(buffer.dtype(), buffer.shape(), id + 1);
  }
  return arguments;
}

Array interpreted(UOp program, UOp kernel, const SizeValues& sizes = {}) {
  std::vector<Array> arguments = patterned_arguments(kernel);
  interpret_kernel(program, arguments, sizes);
  return arguments[0];
}

/// The machine code and the linear program do what `kernel` does.
void expect_agreement(const testing::BuiltKernel& built, UOp kernel, const SizeValues& sizes = {}) {
  const Array expected = interpreted(kernel, kernel, sizes);
  const std::vector<Array> arguments = patterned_arguments(kernel);
  built.run(arguments, sizes);
  EXPECT_EQ(arguments[0], expected) << print_program(built.program().linear);
  EXPECT_EQ(interpreted(built.program().linear, kernel, sizes), expected);
}

const std::string kViews = R"(stage kernel
y = buffer(argument, 0, i32[4, 6])
x = buffer(argument, 1, i32[6, 4])
t = buffer(local, 0, i32[24])
i = range(0, 4)
j = range(1, 7)
)";

TEST(CleanMovement, KernelsWithViewsAndShapedStoresCompile) {
  for (const std::string effect : {
           "store(y, load(permute(x, [1, 0])) * 2)",
           "store(flip(reshape(y, [6, 4]), [true, false]), load(x), load(x) < 2)",
           "store(shrink(y, [1, 1], [2, 3]), shrink(pad(load(x) + 9, [1, 0], [0, 0]), [0, 0], [2, 3]))",
           "store(pad(y, [1, 0], [1, 0]), load(pad(x, [0, 1], [0, 1])))",
           "end(store(element(y, i), load(element(permute(x, [1, 0]), 3 - i)) + iota(i32, 6)), i)",
           ("end(store(element(element(y, i), j), "
            "load(element(element(reshape(x, [4, 6]), i), j - 1))), i, j)"),
           "store(element(y, 2), sum(load(x), [1]))",
           "store(expand(reshape(element(y, 0), [6, 1]), [6, 4]), load(x))",
           "store(element(element(y, 1), load(element(x, 2))), iota(i32, 4))",
           "store(y, load(stage(reshape(t, [4, 6]), store(reshape(t, [6, 4]), load(x) - 1))))",
       }) {
    SCOPED_TRACE(effect);
    Graph graph;
    PassContext context({.check_stages = true});
    const UOp kernel = testing::program(graph, fmt::format("{}sink({})\n", kViews, effect));
    const UOp clean = clean_movement(kernel, context);
    for (const UOp node : toposort(clean)) EXPECT_TRUE(is_buffer(node) || node.shape().empty());
    EXPECT_EQ(clean_movement(clean, context), clean);
    EXPECT_NE(interpreted(kernel, kernel), patterned_arguments(kernel)[0]);
    EXPECT_EQ(interpreted(clean, kernel), interpreted(kernel, kernel));
    expect_agreement({get_optimized_ast(kernel, {false, false}, apply_heuristic, context).ast, context},
                     kernel);
  }
}

TEST(CleanMovement, TheEvaluatorGivesViewsTheirTensorMeaning) {
  Graph graph;
  const std::string view =
      "sum(reshape(flip(pad(permute(x, [1, 0]), [1, 0], [3, 0]), [false, true]), [4, 2, 6]), [1])";
  const UOp kernel = testing::program(graph, kViews + "x = load(x)\nsink(store(y, " + view + "))\n");
  const UOp tensors = testing::program(graph, "input x: i32[6, 4]\noutput y = " + view);
  EXPECT_EQ(interpreted(kernel, kernel), evaluate(tensors, {{"x", patterned_arguments(kernel)[1]}})[0]);
}

/// y[b, i, j] is the sum over k of p[b, i, k] * v[b, k, j], where i and k are below `n`.
UOp weighted_sums(Graph& graph, int batches, int length) {
  return testing::program(graph, fmt::format(R"(stage kernel
y = buffer(argument, 0, f32[{0}, {1}, 19])
p = buffer(argument, 1, f32[{0}, {1}, {1}])
v = buffer(argument, 2, f32[{0}, {1}, 19])
m = var("m", index, 0, {0})
n = var("n", index, 0, {1})
b = range(0, {0})
i = range(1, {1})
j = range(2, 19)
k = range(3, {1})
total = fold(sum, f32(0.0), where(k < n, load(p[b, i, k]) * load(v[b, k, j]), -0.0), k)
sink(end(store(y[b, i, j], total, b < m and i < n), b, i, j))
)",
                                             batches, length));
}

TEST(LiveSizes, ShortenedLoopsKeepTheResultUnderAnyActions) {
  Graph graph;
  PassContext context(
      {.target = host_target(2), .licences = granted_by(MathMode::Default), .check_stages = true});
  const UOp kernel = weighted_sums(graph, 2, 11);
  for (uint64_t seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    const ActionChooser choose = seed == 0 ? apply_heuristic : random_actions(seed);
    const testing::BuiltKernel built(get_optimized_ast(kernel, {false, false, false}, choose, context).ast,
                                     context);
    for (const auto& [m, n] : {std::pair(0, 3), {1, 0}, {1, 1}, {2, 7}, {2, 11}})
      expect_agreement(built, kernel, {{"m", m}, {"n", n}});
  }
}

TEST(LiveSizes, OnlyLiveTasksAreLaunchedAndFoldsStopEarly) {
  Graph graph;
  PassContext context({.target = host_target(2), .licences = granted_by(MathMode::Default)});
  const testing::BuiltKernel built(
      get_optimized_ast(weighted_sums(graph, 8, 512), {false, false, false}, apply_heuristic, context).ast,
      context);
  EXPECT_EQ(built.tasks({{"m", 0}, {"n", 512}}), 0);
  EXPECT_EQ(built.tasks({{"m", 1}, {"n", 16}}) * 8, built.tasks({{"m", 8}, {"n", 16}}));

  const UOp linear = built.program().linear;
  const NodeMap shortened = shortened_loops(linear);
  for (const UOp range : find_all(linear, Op::Range)) {
    EXPECT_TRUE(range.extent() <= 19 || shortened.contains(range)) << print_program(linear);
  }
  EXPECT_THAT(find_all(linear, Op::Where), ::testing::IsEmpty());
}

TEST(MaskedStores, OfOneNarrowedLaneLeaveItsNeighboursAlone) {
  for (const auto& [wide, narrow] :
       {std::pair("i32", "i16"), {"i64", "i32"}, {"i64", "u8"}, {"f32", "bf16"}}) {
    for (const int live : {1, 9, 17}) {
      Graph graph;
      PassContext context({});
      const UOp kernel =
          testing::program(graph, fmt::format(R"(stage kernel
y = buffer(argument, 0, {1}[32])
x = buffer(argument, 1, {0}[32])
i = range(0, {2}, vector)
sink(end(store(y[i], {1}(load(x[i]) * 1000003), i < {3}), i))
)",
                                              wide, narrow, live == 1 ? 8 : 2 * live - 2, live));
      expect_agreement({kernel, context}, kernel);
    }
  }
}

TEST(IndexTypes, AGatherThatFitsHasNarrowOffsets) {
  Graph graph;
  PassContext context({});
  const UOp kernel = testing::program(graph, R"(stage kernel
y = buffer(argument, 0, f32[8])
x = buffer(argument, 1, f32[8, 5])
i = range(0, 8, vector)
sink(end(store(y[i], load(x[i, 1])), i))
)");
  const testing::BuiltKernel built(kernel, context);
  EXPECT_THAT(built.program().source, HasSubstr("ptr %argument1, <8 x i32>"));
  expect_agreement(built, kernel);
}

TEST(IndexTypes, ATensorOfOverTwoToThe31ElementsIsIndexedCorrectly) {
  constexpr int64_t kRow = (int64_t{1} << 29) + 3;
  constexpr int64_t kBytes = 9 * kRow;
  Graph graph;
  PassContext context({});
  // Copies, within each row, the first element to the last, by a gather and a scatter.
  const testing::BuiltKernel built(testing::program(graph, fmt::format(R"(stage kernel
y = buffer(argument, 0, u8[9, {0}])
x = buffer(argument, 1, u8[9, {0}])
i = range(0, 3, parallel)
lane = range(1, 3, vector)
sink(end(store(y[i * 3 + lane, {0} - 1], load(x[i * 3 + lane, 0])), i, lane))
)",
                                                                       kRow)),
                                   context);
  // Pages that are never touched take no memory.
  void* const pages = mmap(nullptr, 2 * kBytes + 64, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(pages, MAP_FAILED);
  auto* const y = static_cast<std::byte*>(pages);
  std::byte* const x = y + (kBytes + 63) / 64 * 64;
  for (int row = 0; row < 9; ++row) x[row * kRow] = static_cast<std::byte>(row + 1);
  built.run_on({y, x});
  for (int row = 0; row < 9; ++row) EXPECT_EQ(static_cast<int>(y[(row + 1) * kRow - 1]), row + 1);
  munmap(pages, 2 * kBytes + 64);
}

}  // namespace
}  // namespace tenet
