#include <gmock/gmock.h>

#include "backends/driver/engine.h"
#include "fuzz/generate/generator.h"
#include "ir/core/build.h"
#include "ir/eval/arithmetic.h"
#include "rules/engine/rewriter.h"
#include "rules/engine/shipped.h"
#include "tests/support/effort.h"
#include "tests/support/programs.h"
#include "tests/verify/validate/planted.h"
#include "verify/validate/validator.h"

namespace tenet {
namespace {

using ::testing::HasSubstr;
using testing::lines_of;

class Firings : public ::testing::Test {
 protected:
  UOp range(int64_t extent) { return graph.make(Op::Range, {}, RangeArg{ids++, extent}); }
  UOp variable(DType type) { return graph.make(Op::Var, {}, VarArg{fmt::format("v{}", ids++), type}); }
  UOp real(double value) { return graph.constant(Scalar::from_double(DType::F32, value)); }
  UOp element_at(UOp index) {
    return load(
        element(graph.make(Op::Buffer, {}, BufferArg{Space::Argument, 1, DType::I32, {64}}), UOps{index}));
  }
  static UOp sum(UOp term, UOp counter) {
    return fold(ReduceKind::Sum, constant_like(term, 0), UOps{term}, UOps{counter});
  }

  /// Reports the step as a firing of a shipped rule. Gives what was not proved, which is nothing if it was.
  static std::string recheck(std::string_view name, UOp before, UOp after, Licences licences = {}) {
    return recheck(*std::ranges::find(shipped_rules(), name, &Rule::name), before, after, licences);
  }

  static std::string recheck(const Rule& rule, UOp before, UOp after, Licences licences = {}) {
    Ledger ledger;
    CompilationValidator validator(ledger, licences, CompilationValidator::Firings);
    validator.rule_fired(rule, before, after);
    ledger.settle(1);
    EXPECT_EQ(ledger.tally(Check::Firing).proved + std::ssize(ledger.findings()), 1);
    return lines_of(ledger);
  }

  Graph graph;
  int64_t ids = 0;
};

TEST_F(Firings, AGuardThatIsOffByOneIsRefutedWithValues) {
  const UOp row = range(4);
  const UOp position = row * 8 + range(8);
  EXPECT_EQ(recheck("divmod.in_range", floor_mod(position, 32), position), "");
  const std::string found = recheck("divmod.in_range", floor_mod(position, 31), position);
  EXPECT_THAT(found, HasSubstr("refuted firing divmod.in_range"));
  EXPECT_THAT(found, HasSubstr("0 against 31, with r0 = 3, r1 = 7"));
}

TEST_F(Firings, AStepOnASymbolicShapeMustHoldAtEverySize) {
  const UOp steps =
      testing::program(graph,
                       "dim n: 1..4\ninput x: i32[n]\n"
                       "output once = flip(x, [true])\noutput twice = flip(once, [true])\n"
                       "output early = pad(x, [4 - n], [0])\noutput late = pad(x, [0], [4 - n])\n");
  EXPECT_EQ(recheck("movement.flip_twice", steps[1], steps[0][0]), "");
  // The first is right only at the least size, and the second only at the greatest.
  EXPECT_THAT(recheck("movement.same_flip", steps[0], steps[0][0]), HasSubstr("refuted"));
  EXPECT_THAT(recheck("movement.pad_twice", steps[2], steps[3]), HasSubstr("refuted"));
}

TEST_F(Firings, AWrongProposalIsRefuted) {
  const UOp row = range(100);
  const UOp column = range(20);
  const UOp before = floor_div(row * 12 + column, 4);
  EXPECT_EQ(recheck("divmod.div_split", before, row * 3 + floor_div(column, 4)), "");
  EXPECT_THAT(recheck("divmod.div_split", before, row * 4 + floor_div(column, 4)), HasSubstr("refuted"));
}

TEST_F(Firings, SharedTermsAreOpenedAsFarAsNeeded) {
  const UOp even = cast(cast(variable(DType::I32) * 2, DType::I64), DType::Index);
  EXPECT_EQ(recheck("logic.point", floor_mod(even, 2), graph.index(0)), "");
  EXPECT_THAT(recheck("logic.point", floor_mod(even, 4), graph.index(0)), HasSubstr("refuted"));
}

TEST_F(Firings, MachineIntegersWrap) {
  const UOp x = variable(DType::I32);
  const UOp small = x & constant_like(x, 255);
  EXPECT_EQ(recheck("compare.below_offset", less(small + 10, 20), less(small, 10)), "");
  EXPECT_THAT(recheck("compare.below_offset", less(x + 10, 20), less(x, 10)), HasSubstr("refuted"));
}

TEST_F(Firings, AMagicMultiplierMustSuitTheWholeRange) {
  const auto divides = [&](UOp x) {
    return recheck("division.short_div", binary(Op::TruncDiv, x, graph.index(3)), floor_div(x * 43, 128));
  };
  EXPECT_EQ(divides(range(128)), "");
  EXPECT_THAT(divides(range(129)), HasSubstr("42 against 43"));
}

TEST_F(Firings, FloatsKeepTheirBits) {
  const UOp x = variable(DType::F32);
  EXPECT_EQ(recheck("algebra.add_negative_zero", x + real(-0.0), x), "");
  EXPECT_THAT(recheck("algebra.add_negative_zero", x + real(0.0), x), HasSubstr("refuted"));
}

TEST_F(Firings, ALicensedStepNeedsItsLicenceAndItsRule) {
  const UOp x = variable(DType::F32);
  const UOp before = x * real(2) * real(3);
  const Licences fast = granted_by(MathMode::Fast);
  EXPECT_EQ(recheck("algebra.mul_constants", before, x * real(6), fast), "");
  EXPECT_THAT(recheck("algebra.mul_constants", before, x * real(6)),
              HasSubstr("licence that was not granted"));
  EXPECT_THAT(recheck("algebra.mul_constants", before, x * real(5), fast), HasSubstr("not an instance"));
  EXPECT_THAT(recheck("algebra.div_by_constant", x / real(0), x * real(INFINITY), fast),
              HasSubstr("the guard"));
}

TEST_F(Firings, AFactorThatUsesTheCounterCannotLeaveItsSum) {
  const UOp i = range(64);
  const auto factors = [&](UOp factor) {
    return recheck("collapse.factor", sum(factor * element_at(i), i), factor * sum(element_at(i), i));
  };
  EXPECT_EQ(factors(element_at(range(64))), "");
  EXPECT_THAT(factors(element_at(i + 1)), HasSubstr("collapse.factor"));
}

TEST_F(Firings, AResultMayNotCaptureALoop) {
  const Rule rule = parse_rules({"a", "table t for i32\nr: sum(i < n, f[i]) * k => sum(i < n, f[i] * k)"})[0];
  const UOp i = range(16);
  const UOp twin = sum(element_at(i + 1), i);
  const auto moved_into = [&](UOp loop) {
    return recheck(rule, sum(element_at(i), i) * twin, sum(element_at(loop) * twin, loop));
  };
  EXPECT_EQ(moved_into(range(16)), "");
  EXPECT_THAT(moved_into(i), HasSubstr("refuted firing t.r"));
}

TEST_F(Firings, ASymbolicSizeIsNotItsBound) {
  const Rule rule =
      parse_rules({"a", "table t for i32\nr: t * 3 => shrink(pad(t * 3, [0], [4]), [0], [4])"})[0];
  const UOp before = testing::program(graph, "dim n: 1..4\ninput x: i32[n]\noutput y = x * 3\n")[0];
  const UOp after =
      graph.make(Op::Shrink, {graph.make(Op::Pad, {before}, PadArg{{0}, {4}})}, ShrinkArg{{0}, {4}});
  EXPECT_THAT(recheck(rule, before, after), HasSubstr("turns i32[n] into i32[4]"));
}

TEST_F(Firings, AProofOverTheRealsDoesNotCoverAnInfiniteConstant) {
  const UOp x = variable(DType::F32);
  EXPECT_THAT(
      recheck("algebra.like_mixed", x * real(INFINITY) + x, x * real(INFINITY), granted_by(MathMode::Fast)),
      HasSubstr("not an instance"));
}

TEST_F(Firings, MovementIsCheckedElementByElement) {
  const UOp t = testing::program(graph, "input t: f32[3, 3, 3]\noutput t\n")[0];
  const UOp twice = permute(permute(t, {1, 0, 2}), {0, 2, 1});
  EXPECT_EQ(recheck("movement.permute_twice", twice, permute(t, {1, 2, 0})), "");
  EXPECT_THAT(recheck("movement.permute_twice", twice, permute(t, {2, 0, 1})), HasSubstr("refuted"));
  EXPECT_THAT(recheck("movement.same_reshape", reshape(t, {9, 3}), t),
              HasSubstr("turns f32[9, 3] into f32[3, 3, 3]"));
}

TEST_F(Firings, AStepThatDistributesSumsMustBeAnInstanceOfItsRule) {
  const auto recheck_scale = [&](const std::string& scale, const std::string& moved, int least_rows = 1) {
    const UOp sink = testing::program(
        graph, fmt::format("dim n: {0}..3\ninput a: f32[n, 2]\ninput w: f32[2, 2]\ninput u: f32[1, 2]\n"
                           "input v: f32[1, 2]\noutput y = matmul(a, w) * expand({1}, [n, 2])\n"
                           "output z = matmul(a, w * expand({2}, [2, 2]))\n",
                           least_rows, scale, moved));
    return recheck(rule_named(graph_rules(), "weights.matmul_columns"), sink[0], sink[1],
                   granted_by(MathMode::Fast));
  };
  EXPECT_EQ(recheck_scale("u", "u"), "");
  EXPECT_NE(recheck_scale("u", "v"), "");
  EXPECT_NE(recheck_scale("u", "u", 0), "");

  // The guard says that the scale is the same in every row.
  const UOp sink = testing::program(graph,
                                    "input s: f32[2, 2]\ninput t: f32[2, 2]\ninput r: f32[2, 1]\n"
                                    "output y = matmul(s, t) * expand(r, [2, 2])\n"
                                    "output z = matmul(s, t * expand(r, [2, 2]))\n");
  EXPECT_NE(recheck(rule_named(graph_rules(), "weights.matmul_columns"), sink[0], sink[1],
                    granted_by(MathMode::Fast)),
            "");
}

TEST_F(Firings, AFunctionOfTwoCountersIsReadAtBoth) {
  const std::vector<Rule> rules = parse_rules(
      {"mine.rules",
       "table mine for i32\nrows: sum(i < 2, sum(j < m, f[i, j])) => sum(j < m, f[0, j] + f[1, j])\n"});
  const UOp row = range(2);
  const UOp column = range(8);
  const UOp before = sum(sum(element_at(row * 8 + column), column), row);
  const UOp after = Rewriter(RuleSet(addresses_of(rules), {})).rewrite(before);
  const auto at = [&](int64_t number) { return element_at(graph.index(number) * 8 + column); };
  EXPECT_EQ(after, sum(element_at(graph.index(0) + column) + element_at(graph.index(8) + column), column));
  EXPECT_EQ(recheck(rules[0], before, sum(at(0) + at(1), column)), "");
  EXPECT_THAT(recheck(rules[0], before, sum(at(0) + at(0), column)), HasSubstr("not an instance"));
}

TEST_F(Firings, AFalseRuleIsCaughtInACompilation) {
  const std::vector<Rule> rules =
      parse_rules({"mine.rules", "table mine for i32\nhalves: x * 2 // 2 => x\n"});
  Ledger ledger;
  CompilationValidator validator(ledger, {}, CompilationValidator::Firings);
  emit(testing::program(graph, "input x: i32[8]\noutput y = x * 2 // 2\n"), "linear",
       {.extra_rules = {rules.data()}, .observers = {&validator}});
  ledger.settle(1);
  EXPECT_THAT(lines_of(ledger), HasSubstr("refuted firing mine.halves"));
  EXPECT_EQ(ledger.findings().size(), 1);
}

TEST_F(Firings, ATrueRuleMakesOnlyWhatItsStageCanHold) {
  for (const std::string rule :
       {"x ^ 5 => sum(i < 3, where(i == 1, (x | 5) - (x & 5), 0))",
        "x ^ 5 => i32(index(x | 5) - index(x & 5))", "t ^ 5 => flip((t | 5) - (t & 5), [dim(t) == 1])"}) {
    const std::vector<Rule> rules = parse_rules({"mine.rules", "table mine for i32\nr: " + rule});
    Ledger ledger;
    CompilationValidator validator(ledger, {}, CompilationValidator::Firings);
    // The rule also matches the single elements in the second output's kernel, once the flip is gone.
    const UOp program = testing::program(graph,
                                         "input x: i32[8]\noutput y = x ^ 5\noutput z = x ^ "
                                         "flip(expand(reshape(i32(5), [1]), [8]), [true])\n");
    EXPECT_NO_THROW(emit(program, "linear",
                         {.extra_rules = {rules.data()}, .observers = {&validator}, .check_stages = true}))
        << rule;
    ledger.settle(1);
    EXPECT_EQ(testing::total_of(ledger).refuted, 0) << lines_of(ledger);
  }
}

TEST(SlowFirings, RandomProgramsLeaveNothingUnproved) {
  int64_t proved = 0;
  for (int64_t number = 0; number < testing::effort(40, 1000); ++number) {
    Graph graph;
    const auto math = static_cast<MathMode>(number % 3);
    const fuzz::Case test = fuzz::generate_case(graph, 1, number, std::min(math, MathMode::Default));
    Ledger ledger;
    CompilationValidator firings(ledger, granted_by(math), CompilationValidator::Firings);
    CompilationValidator tensors(ledger, granted_by(math), CompilationValidator::Tensors);
    emit(test.sink, "linear",
         {.math = math, .observers = {&firings, &tensors}, .random_actions = test.random_actions});
    ledger.settle(1);
    EXPECT_EQ(lines_of(ledger), "") << "case " << number;
    proved += testing::total_of(ledger).proved;
  }
  EXPECT_GT(proved, 1000);
}

}  // namespace
}  // namespace tenet
