#include <gmock/gmock.h>

#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "passes/kernel.h"
#include "tests/backends/built_kernel.h"
#include "tests/support/programs.h"

namespace tenet {
namespace {

const SizeVar kLength{"length", 1, 8};
const SizeVar kStep{"step", 0, 100};

/// `x[i] += step` for each i below `length`.
UOp increment(Graph& graph) {
  const UOp i = FreshIds(graph).range(8, Role::Parallel);
  const UOp x = element(graph.make(Op::Buffer, {}, BufferArg{Space::Argument, 0, DType::I64, {8}}), UOps{i});
  const UOp update = graph.make(Op::Store, {x, load(x) + size_node(graph, Size(kStep), DType::I64),
                                            binary(Op::Lt, i, size_node(graph, Size(kLength)))});
  return graph.make(Op::Sink, {loop(update, UOps{i})}, Names{});
}

TEST(ProgramSpec, VariablesReachAKernelThatUpdatesItsFirstArgument) {
  Graph graph;
  PassContext context({.check_stages = true});
  const testing::BuiltKernel kernel(increment(graph), context);
  EXPECT_EQ(kernel.program().variables, (std::vector{kLength, kStep}));
  EXPECT_EQ(kernel.program().kind, LaunchKind::Threads);
  EXPECT_EQ(kernel.program().reads, Ints{0});
  EXPECT_EQ(kernel.program().writes, Ints{0});
  EXPECT_THAT(describe(kernel.program()), ::testing::HasSubstr("length from 1 to 8, step from 0 to 100"));

  const Array before = testing::patterned(DType::I64, {8});
  const Array x = before.clone();
  kernel.run({x}, {{"length", 5}, {"step", 40}});
  for (int64_t i = 0; i < 8; ++i)
    EXPECT_TRUE(x.at(i).as_int() == before.at(i).as_int() + (i < 5 ? 40 : 0)) << i;
  EXPECT_THROW(kernel.program().launch_dims(Ints{9, 0}), InputError);
  EXPECT_THROW(kernel.values_from({{"length", 5}}), InputError);
}

TEST(Formula, ComputesAndPrintsItsExpression) {
  Graph graph;
  const std::vector variables{kLength, kStep};
  const UOp tiles = floor_div(size_node(graph, Size(kStep) + 15), 16);
  const Formula formula = Formula::of(tiles - size_node(graph, Size(kLength)), variables);
  EXPECT_EQ(formula.text(variables), "((step + 15) // 16) - length");
  EXPECT_EQ(formula.at(Ints{2, 49}), 2);
  EXPECT_THROW(formula.at(Ints{2}), InternalError);
}

}  // namespace
}  // namespace tenet
