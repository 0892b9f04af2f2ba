#include <gmock/gmock.h>

#include <array>
#include <random>

#include "ir/core/build.h"
#include "ir/core/traverse.h"
#include "ir/eval/arithmetic.h"
#include "passes/kernel.h"
#include "tests/support/effort.h"
#include "verify/validate/values/decide.h"

namespace tenet {
namespace {

using ::testing::HasSubstr;
using values::ValueRuling;

class SameValue : public ::testing::Test {
 protected:
  UOp buffer(Shape shape, DType type = DType::F32) {
    return ids_.buffer(Space::Global, {type, std::move(shape)});
  }
  UOp range(int64_t extent) { return ids_.range(extent); }
  UOp real(double value) { return graph_.constant(Scalar::from_double(DType::F32, value)); }
  static UOp at(UOp buffer, const UOps& indices) { return load(element(buffer, indices)); }

  UOp sum(UOp term, const UOps& ranges, UOp start = {}) {
    return fold(ReduceKind::Sum, start ? start : constant_like(term, 0), UOps{term}, ranges);
  }

  static ValueRuling compare(UOp left, UOp right, MathMode math = MathMode::Exact,
                             const UOps& assumptions = {}) {
    UOp given = left.graph().boolean(true);
    for (const UOp assumption : assumptions) given = given & assumption;
    return values::same_value(left, right, given, granted_by(math));
  }
  static Verdict verdict(UOp left, UOp right, MathMode math = MathMode::Exact, const UOps& assumptions = {}) {
    return compare(left, right, math, assumptions).verdict;
  }

  Graph graph_;
  FreshIds ids_{graph_};
};

TEST_F(SameValue, FloatOpsCommuteButDoNotAssociate) {
  const UOp i = range(9);
  const UOp a = at(buffer({9}), {i});
  const UOp b = at(buffer({9}), {i});
  const UOp c = at(buffer({9}), {i});
  EXPECT_EQ(verdict(a * b + c, c + b * a), Verdict::Proved);
  EXPECT_EQ(verdict((a + b) + c, a + (b + c)), Verdict::Refuted);
  EXPECT_EQ(verdict(a - b, b - a), Verdict::Refuted);
  // True, but only by what the ops mean.
  EXPECT_EQ(verdict(a + a, a * real(2)), Verdict::Unknown);
  // The licence allows this one, so a difference in the last bit refutes nothing.
  EXPECT_EQ(verdict((a + b) + c, a + (b + c), MathMode::Fast), Verdict::Unknown);
}

TEST_F(SameValue, IntegerOpsKeepTheirMeaning) {
  const UOp a = at(buffer({}, DType::I8), {});
  EXPECT_EQ(verdict(a + a, a * 2), Verdict::Proved);
  EXPECT_EQ(verdict(cast(a + a, DType::I32), cast(a, DType::I32) * 2), Verdict::Refuted);
}

TEST_F(SameValue, ADifferenceComesWithItsIndex) {
  const UOp x = buffer({1000});
  const UOp i = range(1000);
  const ValueRuling found =
      compare(at(x, {i}), where(binary(Op::Ne, i, graph_.index(613)), at(x, {i}), real(0)));
  EXPECT_EQ(found.verdict, Verdict::Refuted);
  EXPECT_THAT(found.detail, HasSubstr(fmt::format(" at r{} = 613 (", range_id(i))));
}

TEST_F(SameValue, ALoadOutOfRangeIsZeroAndAssumptionsCount) {
  const UOp x = buffer({5});
  const UOp i = range(8);
  EXPECT_EQ(verdict(at(x, {i}), where(less(i, 5), at(x, {i}), real(0))), Verdict::Proved);
  EXPECT_EQ(verdict(at(x, {i}), at(x, {floor_mod(i, 5)})), Verdict::Refuted);
  EXPECT_EQ(verdict(at(x, {i}), at(x, {floor_mod(i, 5)}), MathMode::Exact, {less(i, 5)}), Verdict::Proved);
}

TEST_F(SameValue, ADefinitionIsUnfoldedOnlyWhereItsPadKeepsIt) {
  const UOp x = buffer({4, 6});
  const UOp totals = buffer({4});
  const UOp row = range(4);
  const UOp k = range(6);
  const UOp i = range(7);
  const UOp inlined = unary(Op::Exp, sum(at(x, {i + -1, k}), {k}));
  const values::Definitions definitions{{totals, {{row}, unary(Op::Exp, sum(at(x, {row, k}), {k}))}}};
  std::vector<std::string> scripts;
  const auto against = [&](UOp right) {
    values::Reader reader;
    const int frame = reader.add_frame({&definitions});
    const auto state = [&] {
      return values::Goal{reader.read(at(totals, {i + -1}), frame), reader.read(right, 0)};
    };
    return values::decide(reader, state, {}, &scripts);
  };
  const ValueRuling found = against(where(within(i + -1, 4), inlined, real(0)));
  EXPECT_EQ(found.verdict, Verdict::Proved);
  EXPECT_EQ(found.reductions, 1);
  EXPECT_THAT(scripts, ::testing::AllOf(::testing::SizeIs(::testing::Ge(2)), Each(HasSubstr("(check-sat)"))));
  EXPECT_EQ(against(inlined).verdict, Verdict::Refuted);
}

TEST_F(SameValue, ASplitFoldMustTakeEachTermOnce) {
  const UOp x = buffer({20});
  const UOp k = range(14);
  const UOp whole = sum(at(x, {k}), {k});
  const UOp outer = range(4);
  const UOp inner = range(4);
  const auto split = [&](int64_t stride, int64_t end) {
    const UOp position = outer * stride + inner;
    return sum(where(less(position, end), at(x, {position}), real(-0.0)), {outer, inner});
  };
  for (const MathMode math : {MathMode::Exact, MathMode::Default}) {
    EXPECT_EQ(verdict(whole, split(4, 14), math), Verdict::Proved);
    EXPECT_EQ(verdict(split(4, 14), whole, math), Verdict::Proved);
    EXPECT_EQ(verdict(whole, split(4, 13), math), Verdict::Refuted) << "it skips the last term";
    EXPECT_EQ(verdict(whole, split(4, 16), math), Verdict::Refuted) << "it has no gate";
    EXPECT_EQ(verdict(whole, split(3, 14), math), Verdict::Refuted) << "it repeats terms";
  }
}

TEST_F(SameValue, ZeroIsNeutralOnlyInASumThatStartsFromIt) {
  const UOp x = buffer({50});
  const UOp k = range(50);
  const UOp longer = range(60);
  EXPECT_EQ(verdict(sum(at(x, {k}), {k}), sum(at(x, {longer}), {longer})), Verdict::Proved);
  const UOp minus = real(-0.0);
  EXPECT_EQ(verdict(sum(minus, {k}, minus), sum(where(less(longer, 50), minus, real(0)), {longer}, minus)),
            Verdict::Refuted);
}

TEST_F(SameValue, AnotherOrderNeedsALicenceOrAnAssociativeOp) {
  const UOp i = range(7);
  const UOp j = range(9);
  const UOp floats = at(buffer({7, 9}), {i, j});
  const UOp integers = at(buffer({7, 9}, DType::I32), {i, j});
  const ValueRuling unlicensed = compare(sum(floats, {i, j}), sum(floats, {j, i}));
  EXPECT_EQ(unlicensed.verdict, Verdict::Refuted);
  EXPECT_THAT(unlicensed.detail, HasSubstr("in the same order"));
  EXPECT_EQ(verdict(sum(floats, {i, j}), sum(floats, {j, i}), MathMode::Default), Verdict::Proved);
  EXPECT_EQ(verdict(sum(integers, {i, j}), sum(integers, {j, i})), Verdict::Proved);
}

TEST_F(SameValue, ASumOfSumsWithAPadOrALeftover) {
  const UOp x = buffer({3, 1003});
  const UOp row = range(3);
  const UOp k = range(1003);
  const UOp whole = sum(at(x, {row, k}), {row, k});
  const UOp part = range(8);
  const UOp step = range(126);
  const UOp padded = sum(sum(at(x, {row, part * 126 + step}), {row, step}), {part});
  EXPECT_EQ(verdict(whole, padded, MathMode::Default), Verdict::Proved);
  EXPECT_EQ(verdict(whole, padded), Verdict::Refuted);

  const UOp short_step = range(125);
  const UOp most = sum(sum(at(x, {row, part * 125 + short_step}), {row, short_step}), {part});
  const UOp rest = range(3);
  const auto with_leftover = [&](int64_t start) {
    return most + sum(at(x, {row, rest + start}), {row, rest});
  };
  EXPECT_EQ(verdict(whole, with_leftover(1000), MathMode::Default), Verdict::Proved);
  EXPECT_EQ(verdict(whole, with_leftover(999), MathMode::Default), Verdict::Refuted);
}

TEST_F(SameValue, ChainedFoldsAndFoldsWithNoRanges) {
  const UOp x = buffer({100});
  const UOp k = range(100);
  const UOp head = range(99);
  const UOp first = sum(at(x, {head}), {head});
  EXPECT_EQ(verdict(sum(at(x, {k}), {k}), sum(at(x, {graph_.index(99)}), {}, first)), Verdict::Proved);
  EXPECT_EQ(verdict(sum(at(x, {k}), {k}), sum(at(x, {graph_.index(98)}), {}, first)), Verdict::Refuted);
  EXPECT_EQ(verdict(sum(at(x, {k}), {}), real(0) + at(x, {k})), Verdict::Proved);
}

TEST_F(SameValue, ADotIsASumOfProductsOnlyUnderContract) {
  const UOp k = range(40);
  const UOp a = at(buffer({40}), {k});
  const UOp b = at(buffer({40}), {k});
  const UOp dot = fold(ReduceKind::Dot, real(0), UOps{a, b}, UOps{k});
  EXPECT_EQ(verdict(dot, fold(ReduceKind::Dot, real(0), UOps{b, a}, UOps{k})), Verdict::Proved);
  EXPECT_EQ(verdict(dot, sum(a * b, {k}), MathMode::Default), Verdict::Proved);
  EXPECT_EQ(verdict(dot, sum(a * b, {k})), Verdict::Refuted);
}

TEST_F(SameValue, ASymbolicSizeIsAnyValueWithinItsBounds) {
  const UOp n = graph_.make(Op::Var, {}, VarArg{"n", DType::Index, 1, 64});
  const UOp x = buffer({64});
  const UOp k = range(64);
  const auto up_to = [&](Op test) { return sum(where(binary(test, k, n), at(x, {k}), real(-0.0)), {k}); };
  const UOp respelt = sum(where(binary(Op::Le, n, k), real(0), at(x, {k})), {k});
  EXPECT_EQ(verdict(up_to(Op::Lt), respelt), Verdict::Proved);
  EXPECT_THAT(compare(up_to(Op::Lt), up_to(Op::Le)).detail, HasSubstr(" at n = "));
}

/// The normal form is trusted, so it is held against the evaluator's arithmetic at every point.
TEST_F(SameValue, TheNormalFormOfAnIndexKeepsItsValueAndItsBoundsHold) {
  std::mt19937_64 dice(testing::effort(1, 2));
  const UOps counters{range(6), range(5)};
  constexpr std::array kOps = {Op::Add, Op::Add, Op::Sub,      Op::Mul,      Op::Mul,      Op::Max,
                               Op::Min, Op::Lt,  Op::FloorDiv, Op::FloorDiv, Op::FloorMod, Op::FloorMod};
  for (int round = 0; round < testing::effort(150, 5000); ++round) {
    UOps made = counters;
    while (made.size() < 10) {
      const Op op = kOps[dice() % kOps.size()];
      const UOp a = made[made.size() - 1 - dice() % 2];
      const bool by_constant = dice() % 6 < (op == Op::Add || op == Op::Sub ? 2 : 5);
      const UOp b =
          by_constant ? graph_.index(static_cast<int64_t>(dice() % 15) - 2) : made[dice() % made.size()];
      made.push_back(op == Op::Lt ? where(binary(op, a, b), b, made[0]) : binary(op, a, b));
    }
    values::Reader reader;
    const values::Term term = reader.read(made.back(), 0);
    for (int64_t point = 0; point < 30; ++point) {
      std::unordered_map<UOp, Scalar> value{{counters[0], Scalar::from_int(DType::Index, point % 6)},
                                            {counters[1], Scalar::from_int(DType::Index, point / 6)}};
      for (const UOp node : toposort(made.back())) {
        std::vector<Scalar> operands;
        for (const UOp source : node.sources()) operands.push_back(value.at(source));
        if (node.op() != Op::Range)
          value[node] = node.is_const() ? node.value() : apply(node.op(), node.dtype(), operands);
      }
      values::TermMap constants;
      for (const auto& [counter, symbol] : reader.inputs())
        constants[symbol] = reader.terms().constant(value.at(counter));
      const Scalar expected = value.at(made.back());
      ASSERT_EQ(reader.terms().substitute(term, constants)->value, expected) << round;
      ASSERT_TRUE(term->bounds.lo <= expected.as_int() && expected.as_int() <= term->bounds.hi) << round;
    }
  }
}

}  // namespace
}  // namespace tenet
