#include "passes/schedule/schedule.h"

#include <gtest/gtest.h>

#include "ir/core/build.h"
#include "ir/eval/evaluator.h"
#include "passes/kernel_graph.h"
#include "tests/passes/scheduling.h"

namespace tenet {
namespace {

using Kernels = testing::Scheduling;

TEST_F(Kernels, ALongChainOfViewsIsCutBeforeItsIndicesGrowHuge) {
  UOp chain = graph.make(Op::Param, {}, ParamArg{"x", DType::F32, {6, 35}});
  for (int i = 0; i < 40; ++i) chain = reshape(permute(reshape(chain, {10, 21}), {1, 0}), {6, 35});
  for (const UOp call : calls(graph.make(Op::Sink, {chain}, Names{"y"})))
    EXPECT_LT(toposort(call[0]).size(), 120);
}

TEST_F(Kernels, ADeepChainIsCutAndDoesNotOverflowTheStack) {
  UOp chain = graph.make(Op::Param, {}, ParamArg{"x", DType::F32, {2}});
  for (int i = 0; i < 20'000; ++i) chain = unary(Op::Sqrt, chain);
  PassContext context(options);
  EXPECT_EQ(calls_of(get_kernel_graph(graph.make(Op::Sink, {chain}, Names{"y"}), context)).size(), 39);
}

TEST_F(Kernels, NoKernelTakesMoreBuffersThanTheTarget) {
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

TEST_F(Kernels, TheKernelizeMapFindsATensorInItsNewLayout) {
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

TEST_F(Kernels, SymbolicSizesGoThroughEveryKindOfMovement) {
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
