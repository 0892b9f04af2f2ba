#include <gmock/gmock.h>

#include "ir/build.h"
#include "tests/passes/scheduling.h"

namespace tenet {
namespace {

using ::testing::HasSubstr;
using SchedulePasses = testing::Scheduling;

TEST_F(SchedulePasses, EachOfTheTenPrints) {
  EXPECT_EQ(schedule_passes().size(), 10);
  const std::string text = "state a: f32[4]\noutput y = exp(a) * flip(exp(a), [true])\nassign a = a + 1";
  for (const SchedulePass& pass : schedule_passes())
    EXPECT_THAT(print_schedule(after(pass.name, text)), HasSubstr("exp(")) << pass.name;
  EXPECT_THAT(print_schedule(after("analyze_ranges", text)), HasSubstr("output \"buffer 0\""));
  EXPECT_THAT(print_schedule(after("assign_storage", text)), HasSubstr(" overwrites a\n"));
  EXPECT_THROW(after("polish", text), InputError);
}

TEST_F(SchedulePasses, APutIntoAViewOfAStateMovesBeneathTheView) {
  const std::string text =
      "state a: i32[2, 3]\nt = permute(a, [1, 0])\nassign shrink(t, [1, 0], [1, 2]) = 9\n"
      "assign a = permute(t, [1, 0])";
  EXPECT_EQ(find_all(after("place_on_devices", text).tensors, Op::Put).at(0)[0].op(), Op::Permute);
  EXPECT_TRUE(is_state(find_all(after("fold_moved_puts", text).tensors, Op::Put).at(0)[0]));
  EXPECT_EQ(calls(text).size(), 1);
}

TEST_F(SchedulePasses, FunctionsAreInlinedAndFuseWithTheirCallers) {
  const std::string text =
      "fn twice(t: i32[4]) -> i32[4]:\n  return t + flip(t, [true])\n"
      "fn total(t: i32[4], u: i32[4]) -> i32:\n  return sum(twice(u) - t, [0])\n"
      "input x: i32[4]\noutput y = total(x * x, x) * 3";
  EXPECT_FALSE(find_all(after("fold_moved_puts", text).tensors, Op::Call).empty());
  EXPECT_TRUE(find_all(after("early_rewrites", text).tensors, Op::Call).empty());
  EXPECT_EQ(calls(text).size(), 1);
}

TEST_F(SchedulePasses, NothingIsComputedForAnEmptyTensor) {
  const std::string text =
      "input x: f32[3, 4]\ninput at: i32[3, 2]\nnone = shrink(exp(x), [0, 0], [3, 0])\n"
      "output a = maximum(none, [1])\noutput b = pad(none, [0, 1], [0, 1])\noutput c = gather(none, at, 1)\n"
      "output d = scatter(x, shrink(at, [0, 0], [3, 0]), none, 1)\noutput e = none";
  EXPECT_TRUE(find_all(after("early_rewrites", text).tensors, Op::Exp).empty());
  calls(text);
}

TEST_F(SchedulePasses, ALongReductionWithFewResultsIsSplit) {
  EXPECT_EQ(calls("input x: i32[32768]\noutput y = sum(x * x, [0])").size(), 2);
  EXPECT_EQ(calls("input x: f32[32771]\noutput y = maximum(-abs(x) - 1, [0])").size(), 2) << "a prime length";
  EXPECT_EQ(calls("input x: i32[2, 16384, 2]\noutput y = sum(x, [0, 1])").size(), 2);
  EXPECT_EQ(calls("input x: i32[1024]\noutput y = sum(x, [0])").size(), 1);
}

TEST_F(SchedulePasses, AFloatSumIsSplitOnlyUnderItsLicence) {
  const std::string text = "input x: f32[32768]\noutput y = sum(x, [0])";
  EXPECT_EQ(find_all(after("early_rewrites", text).tensors, Op::Reduce).size(), 1);
  options.licences = granted_by(MathMode::Default);
  EXPECT_EQ(find_all(after("early_rewrites", text).tensors, Op::Reduce).size(), 2);
}

TEST_F(SchedulePasses, ABufferLosesTheAxesAlongWhichItDoesNotVary) {
  const UOps list =
      calls("input x: f32[5]\nt = exp(expand(x, [3, 5]))\noutput y = t * flip(t, [true, true])");
  EXPECT_EQ(list.at(0)[1].shape(), Shape{5});
}

TEST_F(SchedulePasses, ABufferGoesOnlyIfRecomputingIsCheaper) {
  const auto mirrored = [](const char* value) {
    return fmt::format("input x: f32[8]\nt = {}\noutput y = t * flip(t, [true])", value);
  };
  EXPECT_EQ(after("apply_ranges", mirrored("x + 1")).program->nests.size(), 2);
  EXPECT_EQ(calls(mirrored("x + 1")).size(), 1);
  EXPECT_EQ(calls(mirrored("exp(x)")).size(), 2);
  EXPECT_EQ(calls("input x: f32[8]\noutput y = pad(x + 1, [1], [0]) * pad(x + 1, [0], [1])").size(), 1);
}

TEST_F(SchedulePasses, NoKernelTakesMoreBuffersThanTheTarget) {
  std::string text;
  std::string total = "0";
  for (int i = 0; i < 12; ++i) {
    text += fmt::format("input x{}: i32[3, 4]\n", i);
    total = fmt::format("({} * 3 - x{})", total, i);
  }
  text += fmt::format("output y = sum({}, [1]) * sum(x0 * x11, [1])", total);
  const auto widest = [&] {
    size_t most = 0;
    for (const UOp call : calls(text)) most = std::max(most, call.sources().size() - 1);
    return most;
  };
  EXPECT_EQ(widest(), 13);
  options.target.buffer_limit = 4;
  EXPECT_EQ(widest(), 4);
}

TEST_F(SchedulePasses, TheKernelizeMapFindsATensorInItsNewLayout) {
  const UOp sink = testing::with_constant(
      testing::program(
          graph, "input w: f32[8, 3]\ninput x: f32[3, 5]\nt = " + testing::matmul_text("w", "x", 8, 3, 5) +
                     "\noutput y = t + flip(t, [true, true])"),
      "w");
  PassContext context(options);
  const auto [scheduled, places] = get_kernelize_map(sink, context);
  EXPECT_EQ(places.at(sink[0]).buffer, scheduled[0]);
  const UOp product = sink[0][0];
  EXPECT_FALSE(places.contains(product[0]));
  const auto& [state, axes] = places.at(product);
  EXPECT_EQ(axes, (Ints{1, 0}));
  const Inputs inputs = testing::patterned_inputs(sink);
  EXPECT_EQ(evaluate(graph.make(Op::Sink, {state}, Names{"t"}), inputs)[0],
            evaluate_tensor(permute(product, axes), inputs));
}

TEST_F(SchedulePasses, SymbolicSizesGoThroughEveryKindOfMovement) {
  const std::string text =
      "dim n: 0..5\ndim m: 1..3\ninput x: i32[n, m]\ninput at: i32[2, m]\n"
      "output a = sum(reshape(permute(x, [1, 0]), [n * m]) * iota(i32, n * m), [0])\n"
      "output b = maximum(pad(flip(x, [true, false]) + 1, [1, m], [n, 0]), [0])\n"
      "output c = gather(x, at, 0)\noutput d = scatter(x, at, at * 2, 0)\n"
      "output e = shrink(x, [0, m - 1], [n, 1]) * i32(n)\noutput f = x - reshape(sum(x, [1]), [n, 1])\n"
      "assign shrink(x, [0, 0], [n, 1]) = 7\noutput g = x";
  for (const auto [n, m] : {std::pair(0, 1), std::pair(2, 2), std::pair(5, 3)}) {
    calls(text,
          {{"x", testing::patterned(DType::I32, {n, m})}, {"at", testing::patterned(DType::I32, {2, m}, 5)}});
  }
}

}  // namespace
}  // namespace tenet
