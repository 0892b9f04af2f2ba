#include "passes/schedule/schedule.h"

#include <gtest/gtest.h>

#include "ir/core/build.h"
#include "ir/eval/evaluator.h"
#include "passes/kernel_graph.h"
#include "tests/passes/scheduling.h"

namespace tenet {
namespace {

using testing::matmul_text;

using Kernels = testing::Scheduling;

TEST_F(Kernels, APadZeroesTheResultOfTheOpBeneathIt) {
  calls("input x: f32[1]\noutput y = pad(1.0 / (x * 0.0 + 2.0), [1], [2])");
  const Array y = evaluate(kernel_graph, {{"x", Array(DType::F32, {1})}})[0];
  for (int i = 0; i < 4; ++i) EXPECT_EQ(y.at(i).as_double(), i == 1 ? 0.5 : 0);
}

TEST_F(Kernels, AResultIsLaidOutAlongItsConstantOperand) {
  const UOp sink = testing::program(
      graph, "input w: f32[8, 3]\ninput x: f32[3, 5]\nt = " + matmul_text("w", "x", 8, 3, 5) +
                 "\noutput y = t + flip(t, [true, true])");
  EXPECT_EQ(calls(sink)[0][1].shape(), (Shape{8, 5}));
  EXPECT_EQ(calls(testing::with_constant(sink, "w"))[0][1].shape(), (Shape{5, 8}));
}

TEST_F(Kernels, AScatterIsACopyAndThenOrderedUpdates) {
  const UOps list =
      calls("input x: f32[3, 4]\ninput at: i8[3, 9]\ninput u: f32[3, 9]\noutput y = scatter(x, at, u, 1)");
  ASSERT_EQ(list.size(), 2);
  EXPECT_EQ(storage_of(list[0][1]), storage_of(list[1][1]));
}

TEST_F(Kernels, ALongChainOfViewsIsCutBeforeItsIndicesGrowHuge) {
  UOp chain = graph.make(Op::Param, {}, ParamArg{"x", DType::F32, {6, 35}});
  for (int i = 0; i < 40; ++i) chain = reshape(permute(reshape(chain, {10, 21}), {1, 0}), {6, 35});
  for (const UOp call : calls(graph.make(Op::Sink, {chain}, Names{"y"})))
    EXPECT_LT(toposort(call[0]).size(), 120);
}

TEST_F(Kernels, ADeepChainDoesNotOverflowTheStack) {
  UOp chain = graph.make(Op::Param, {}, ParamArg{"x", DType::F32, {2}});
  for (int i = 0; i < 20'000; ++i) chain = unary(Op::Sqrt, chain);
  PassContext context(options);
  EXPECT_EQ(calls_of(get_kernel_graph(graph.make(Op::Sink, {chain}, Names{"y"}), context)).size(), 1);
}

}  // namespace
}  // namespace tenet
