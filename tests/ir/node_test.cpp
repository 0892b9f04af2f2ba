#include "ir/core/node.h"

#include <gtest/gtest.h>

#include "ir/core/build.h"
#include "ir/core/traverse.h"

namespace tenet {
namespace {

TEST(Node, EqualStructuresAreOneNode) {
  Graph graph;
  const UOp i = graph.make(Op::Range, {}, RangeArg{0, 8});
  EXPECT_EQ(i * 4 + 1, i * 4 + 1);
  EXPECT_NE(i * 4 + 1, i * 4 + 2);
}

TEST(Node, FloatConstantsAreInternedByBits) {
  Graph graph;
  const auto number = [&](uint64_t bits) { return graph.constant(Scalar::from_bits(DType::F32, bits)); };
  EXPECT_NE(number(0), number(0x80000000));
  EXPECT_EQ(number(0x7fc00000), number(0xffc00001));
}

TEST(Node, RefusesOperandsThatDoNotSuit) {
  Graph graph;
  const UOp a = graph.make(Op::Param, {}, ParamArg{"a", DType::F32, {2, 3}});
  EXPECT_THROW(a + permute(a, {1, 0}), InputError);
  EXPECT_THROW(a + cast(a, DType::F64), InputError);
  EXPECT_THROW(reshape(a, {5}), InputError);
  EXPECT_THROW(permute(a, {0, 0}), InputError);
  EXPECT_THROW(expand(a, {4, 3}), InputError);
  EXPECT_THROW(cast(a, DType::Index), InputError);
}

TEST(Node, SubstitutionLeavesBoundRangesAlone) {
  Graph graph;
  const UOp i = graph.make(Op::Range, {}, RangeArg{0, 8});
  const UOp j = graph.make(Op::Range, {}, RangeArg{1, 8});
  const auto total = [&](UOp term) { return fold(ReduceKind::Sum, graph.index(0), UOps{term}, UOps{i}); };
  const UOp two = graph.index(2);
  EXPECT_EQ(substitute(total(i * j) + i, {{i, two}, {j, two}}), total(i * two) + two);
}

TEST(Node, WalksDoNotRecurseOnDepth) {
  Graph graph;
  const UOp i = graph.make(Op::Range, {}, RangeArg{0, 8});
  UOp chain = i;
  for (int step = 0; step < 100'000; ++step) chain = chain + 1;
  EXPECT_EQ(substitute(chain, {{i, graph.index(5)}}).facts().lo, 100'005);
}

}  // namespace
}  // namespace tenet
