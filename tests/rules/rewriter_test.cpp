// The matcher and the rewriter, on rules written for the purpose. Not all of those are true.

#include <gmock/gmock.h>

#include "ir/core/build.h"
#include "tests/rules/sandbox.h"
#include "tests/support/programs.h"

namespace tenet {
namespace {

using ::testing::HasSubstr;

UOp rewritten(const std::string& text, UOp node) {
  const std::vector<Rule> rules = parse_rules({"a.rules", "table t for index\n" + text});
  std::vector<const Rule*> all;
  all.reserve(rules.size());
  for (const Rule& rule : rules) all.push_back(&rule);
  return Rewriter(RuleSet(all, granted_by(MathMode::Fast))).rewrite(node);
}

struct RewriteCase {
  std::string rule;
  std::string before;
  std::string after;  ///< empty if the rule must not fire
};

void expect_cases(const std::vector<RewriteCase>& cases) {
  for (const auto& [rule, before, after] : cases) {
    testing::Sandbox box;
    const UOp input = box.node(before);
    EXPECT_EQ(rewritten(rule, input), after.empty() ? input : box.node(after, input.dtype())) << rule;
  }
}

TEST(Rewriter, ATensorRuleFiresOnlyWhereItsValidatorAgrees) {
  const Rule rule = parse_rules({"test", "table t for f32\nr: reshape(t, [n]) => t if n == dim(t)"})[0];
  for (const bool agrees : {false, true}) {
    Graph graph;
    const Shape shape = {2, 1, 3, 1, 5};
    const UOp tensor = graph.make(Op::Param, {}, ParamArg{"t", DType::F32, shape});
    const Rule validated = rule.validated_by([&](const RuleInstance& /*instance*/, const TensorUse& use) {
      EXPECT_EQ(use.ranks, Ints{5});
      EXPECT_EQ(use.lists, (std::vector{shape, shape}));
      return agrees;
    });
    const UOp same = reshape(tensor, shape);
    EXPECT_EQ(Rewriter(RuleSet(std::vector{&validated}, {})).rewrite(same), agrees ? tensor : same);
  }
}

TEST(Rewriter, MatchesOperandsInEitherOrderAndAmongARest) {
  expect_cases({
      {"r: max(a, b) => a if a < 8", "max(x, i)", "i"},
      {"r: a - c => a", "1 - x", ""},
      {"r: a + a => a", "x + y", ""},
      {"r for u8: a & ~0 => a", "u & 255", "u"},
      {"r: a // c1 // (c1 * 2) => a", "x // 2 // 4 + y // 2 // 5", "x + y // 2 // 5"},
      {"r: a * c + ..r => r", "x + (y * 2 + i) + j", "x + i + j"},
      {"r: (a * c + ..r) // c => a + r", "x * 2 // 2", "x + 0"},
      {"r: (a * c + ..r) // c => a if 0 <= r, r < c", "(i + x * 10 + k) // 10 + (i + y * 9 + k) // 9",
       "x + (i + y * 9 + k) // 9"},
      {"r: a + ..r < b + ..r => a < b", "i + x + y < x + y + j", "i < j"},
      {"r: max(c, ..r) // 2 => r", "x // 2 + max(x, 1) // 2", "x // 2 + x"},
      {"r: max(a, ..r) // 2 => r", "x // 2", ""},
      {"r for f32: c1 + c2 + ..r => r + (c1 + c2) needs reassoc", "1.0 + a + 2.0", "a + 3.0"},
  });
}

TEST(Rewriter, FiresOnlyWhereTheGuardIsEstablished) {
  expect_cases({
      {"r: abs(a) => a if a >= 0", "abs(i) + abs(i - 1) + abs(x)", "i + abs(i - 1) + abs(x)"},
      {"r: a % 2 => 1 if a % 2 == 1", "(x * 4 + 1) % 2 + (x * 3 + 1) % 2", "1 + (x * 3 + 1) % 2"},
      {"r: max(a, b) => b if a < b", "max(x * 2 + i, (x + 4) * 2)", "(x + 4) * 2"},
      {"r: max(a, b) => b if a < b", "max(x * 2 + j, (x + 4) * 2)", ""},
      {"r for i32: max(a, b) => b if a < b", "max(n, n + 1)", ""},
      {"r: abs(a) => hi(a)", "abs(i) + abs(x)", "7 + abs(x)"},
      {"r for f32: abs(a) => a if a == a", "abs(f32(n)) + abs(a)", "f32(n) + abs(a)"},
      {"r: a // c => q with q, r = split(a, c) if a == q * c", "x * 4 // 2 + (y * 4 + i) // 2",
       "x * 2 + (y * 4 + i) // 2"},
      {"r: a // c => c1 with c1, r = split(a, c)", "x * 4 // 2", ""},
      {"r: a * c => a if c * c > 0", "x * 0x100000000", "x"},
  });
}

TEST(Rewriter, FoldsConstantsUnlessAnIndexWouldOverflow) {
  expect_cases({
      {"", "u + (u8(200) + 100)", "u + 44"},
      {"", "expand(reshape(i32(2), [1]), [4]) * 3", "expand(reshape(i32(6), [1]), [4])"},
      {"", "index(0x7fffffffffffffff) + 1", ""},
      {"r: a * c1 * c2 => a * (c1 * c2)", "x * 0x100000000 * 0x100000000", ""},
  });
  testing::Sandbox box;
  const UOp huge = box.node("x + 0x7fffffffffffffff + 2");
  EXPECT_EQ(Rewriter(RuleSet(shipped_rules_of(Phase::Kernels), {})).rewrite(huge), huge);
}

TEST(Rewriter, KeepsShapesAndChecksRanks) {
  expect_cases({
      {"r for i32: a + b => a if a < 256", "v + i32(u)", "expand(reshape(i32(u), [1]), [4])"},
      {"r for i32: a * 1 => a", "v * expand(reshape(i32(1), [1]), [4])", "v"},
      {"r for f32: reshape(t, [n]) => t if n == dim(t)", "reshape(t, [2, 3, 1])", ""},
      {"r for f32: flip(t, [f]) * flip(u, [f]) => flip(t * u, [f])",
       "flip(t, [true, false]) * flip(-t, [true, false])", "flip(t * -t, [true, false])"},
      {"r for f32: flip(t, [f]) * flip(u, [f]) => t", "flip(t, [true, false]) * flip(t, [true, true])", ""},
      {"r for f32: flip(t, [f]) * u => flip(t * flip(u, [f]), [f])", "flip(t, [true, false]) * a", ""},
  });
}

TEST(Rewriter, MatchesFoldsAsReductions) {
  const std::string hoist = "r for i32: sum(i < n, k * f[i]) => k * sum(i < n, f[i])";
  const std::string reverse = "r for i32: sum(i < n, -f[i]) => -sum(i < n, f[n - 1 - i])";
  const std::string fuse = "r for i32: sum(i < n, f[i]) + sum(i < n, g[i]) => sum(i < n, f[i] + g[i])";
  expect_cases({
      {hoist, "fold(sum, i32(0), i32(i + j) * i32(k), i, j)", "i32(k) * fold(sum, i32(0), i32(i + j), i, j)"},
      {hoist, "fold(sum, i32(0), i32(i) * i32(j), i, j)", ""},
      {hoist, "fold(sum, i32(1), i32(i) * n, i)", ""},
      {reverse, "fold(sum, i32(0), -i32(i), i)", "-fold(sum, i32(0), i32(7 - i), i)"},
      {reverse, "fold(sum, i32(0), -i32(i + j), i, j)", ""},
      {fuse, "fold(sum, i32(0), i32(i), i) + fold(sum, i32(0), n, i)", "fold(sum, i32(0), i32(i) + n, i)"},
      {fuse, "fold(sum, i32(0), i32(i), i) + fold(sum, i32(0), i32(i), range(9, 8))", ""},
      {"r: sum(i < n, i) => n * (n - 1) // 2", "fold(sum, index(0), i, i) + fold(sum, index(0), i, j)",
       "28 + fold(sum, index(0), i, j)"},
      {"r for i32: sum(i < n, k) => k * i32(n)", "fold(sum, i32(0), n, i, k)", "n * 24"},
      {"r for f16: sum(i < 1, f[i]) => 0.0 + f[0]", "fold(sum, f16(0.0), h, once)", ""},
      // Putting k for i would bring it under the inner fold over k.
      {"r: sum(i < n, where(i == e, f[i], 0)) => f[e]",
       "fold(sum, index(0), where(i == k, fold(sum, index(0), i * k, k), 0), i)", ""},
      {"r: sum(i < n, where(i == e, f[i], 0)) => f[e]", "fold(sum, index(0), where(i == k, i * x, 0), i)",
       "k * x"},
  });
}

TEST(Rewriter, GivesANewExtentANewRange) {
  testing::Sandbox box;
  const UOp peeled =
      rewritten("r: sum(i < 8, f[i]) => sum(i < 7, f[i]) + f[7]", box.node("fold(sum, index(0), i * x, i)"));
  const UOp range = peeled[0].bound_ranges()[0];
  EXPECT_EQ(range.extent(), 7);
  EXPECT_EQ(peeled, fold(ReduceKind::Sum, box.node("0"), UOps{range * box.node("x")}, UOps{range}) +
                        box.node("7 * x"));
}

TEST(Rewriter, NeverPutsALoopInsideItsTwin) {
  testing::Sandbox box;
  const UOp twin = box.node("fold(sum, index(0), i * y, i)");
  for (const char* rule :
       {"r: sum(i < n, f[i]) - k => sum(i < n, max(f[i], k))",
        "r: sum(i < n, f[i]) - k => sum(i < n, max(f[i], a)) let a = k",
        "r: sum(i < n, f[i]) - sum(i < n, g[i]) => sum(i < n, max(f[i], sum(j < n, g[j])))"}) {
    const UOp result = rewritten(rule, box.node("fold(sum, index(0), i * x, i)") - twin);
    ASSERT_EQ(result.op(), Op::Fold) << rule;
    const UOp outer = result.bound_ranges()[0];
    const UOp inner = result[1][1].bound_ranges()[0];
    EXPECT_NE(outer, inner) << rule;
    EXPECT_EQ(result[1][0], outer * box.node("x")) << rule;
    EXPECT_EQ(result[1][1][1], inner * box.node("y")) << rule;
  }
  // The position holds a loop over k, and f would read it within another.
  expect_cases(
      {{"r: sum(i < n, where(i == e, f[i], 0)) => f[e]",
        "fold(sum, index(0), where(i == fold(sum, index(0), k, k) % 8, fold(sum, index(0), i * k, k), 0), i)",
        ""}});
}

TEST(Rewriter, ATensorRuleNeverReadsTheBoundOfASymbolicSize) {
  const std::string rule = "r for i32: t * 3 => shrink(pad(t + t + t, [0], [4]), [0], [4]) if dim(t) == 4";
  Graph graph;
  const UOp fixed = testing::program(graph, "input x: i32[4]\noutput y = x * 3\n")[0];
  EXPECT_EQ(rewritten(rule, fixed).op(), Op::Shrink);
  const UOp symbolic = testing::program(graph, "dim n: 1..4\ninput z: i32[n]\noutput y = z * 3\n")[0];
  EXPECT_EQ(rewritten(rule, symbolic), symbolic);
}

/// The two results of a program over `x: f32[n, 3]`, where `n` is from 1 to 4 and `one` is a symbolic 1.
UOp symbolic_pair(Graph& graph, const std::string& first, const std::string& second) {
  return testing::program(graph, fmt::format("dim n: 1..4\ndim one: 1..1\ninput x: f32[n, 3]\n"
                                             "input z: f32[one]\noutput a = {}\noutput b = {}\n",
                                             first, second.empty() ? first : second));
}

TEST(Rewriter, MovementRulesFireOnSymbolicShapes) {
  const RuleSet rules(shipped_tables({"movement"}), {});
  for (const auto& [before, after] : std::vector<std::pair<std::string, std::string>>{
           {"flip(flip(x, [true, false]), [true, false])", "x"},
           {"permute(permute(x, [1, 0]), [1, 0])", "x"},
           {"reshape(reshape(x, [3 * n]), [n, 3])", "x"},
           {"pad(pad(x, [n, 0], [0, 1]), [1, 0], [n, 0])", "pad(x, [n + 1, 0], [n, 1])"},
           {"shrink(shrink(x, [0, 1], [n, 2]), [n - 1, 1], [1, 1])", "shrink(x, [n - 1, 2], [1, 1])"},
           // Each of these does nothing at one value of n only.
           {"flip(x, [true, false])", ""},
           {"pad(x, [4 - n, 0], [0, 0])", ""},
           {"shrink(x, [0, 0], [1, 3])", ""},
           // This does nothing at any value, but its type is not that of z.
           {"shrink(z, [0], [1])", ""},
       }) {
    Graph graph;
    const UOp pair = symbolic_pair(graph, before, after);
    EXPECT_EQ(Rewriter(rules).rewrite(pair[0]), pair[1]) << before;
  }
}

TEST(Rewriter, AGuardMustHoldAtEveryValueOfASymbolicSize) {
  Graph graph;
  const UOp pair = symbolic_pair(graph, "abs(x)", "-x");
  const auto fires = [&](const std::string& clause) {
    return rewritten("r for f32: abs(t) => -t if axis == 1 or " + clause, pair[0]) == pair[1];
  };
  for (const char* clause : {"dim(t) <= 4", "dim(t) != 0", "dim(t) < 2 * dim(t)", "max(dim(t), 4) == 4",
                             "where(dim(t) > 0, dim(t), 0) == dim(t)", "not -dim(t) > -1"})
    EXPECT_TRUE(fires(clause)) << clause;
  for (const char* clause : {"dim(t) == 4", "dim(t) == 1", "dim(t) != 2", "not dim(t) == 2", "dim(t) > 1",
                             "dim(t) % 2 == 0", "min(dim(t), 2) == 2", "where(dim(t) > 1, 1, 0) == 1",
                             "i32(dim(t)) == 4", "dim(t) * dim(t) != 4", "dim(t) * 0x4000000000000000 < 0"})
    EXPECT_FALSE(fires(clause)) << clause;
}

TEST(Rewriter, AValidatorIsNeverToldTheBoundOfASymbolicSize) {
  Graph graph;
  const UOp pair = symbolic_pair(graph, "reshape(x, [n, 3])", "x");
  const Rule rule = parse_rules({"test", "table t for f32\nr: reshape(t, [n]) => t if n == dim(t)"})[0];
  const Rule validated = rule.validated_by([](const RuleInstance& /*instance*/, const TensorUse& use) {
    return use.ranks == Ints{2} && use.lists.empty();
  });
  EXPECT_EQ(Rewriter(RuleSet(std::vector{&validated}, {})).rewrite(pair[0]), pair[1]);
}

TEST(Rewriter, ARuleOverTheRealsMeetsNoConstantThatIsNotARealNumber) {
  const std::string spread = "r for f32: (x + y) * c => x * c + y * c needs reassoc";
  const std::string gather = "r for f32: x * c1 * c2 => x * (c1 * c2) needs reassoc";
  const std::string hoist = "r for f32: sum(i < n, k * f[i]) => k * sum(i < n, f[i]) needs reassoc";
  expect_cases({
      {spread, "(a + b) * 2.0", "a * 2.0 + b * 2.0"},
      {spread, "(a + b) * inf", ""},
      {spread, "(a + nan) * 2.0", ""},
      {gather, "a * 1e30 * 0.0", "a * 0.0"},
      {gather, "a * 1e30 * 1e30", ""},
      {gather, "a * 1e-30 * 1e-30", ""},
      {"r for f32: x / c => x * (1.0 / c) needs reciprocal", "a / 1e-45", ""},
      {"r for f32: x * (1.0 / 4.0) => x / 4.0 needs reassoc", "a * 0.25", "a / 4.0"},
      {"r for f32: x * (1.0 + 1e9 - 1e9) => x needs reassoc", "a * 0.0", ""},
      {hoist, "fold(sum, f32(0), a * f32(i), i)", "a * fold(sum, f32(0), f32(i), i)"},
      {hoist, "fold(sum, f32(0), a * f32(never), never)", ""},
  });
}

TEST(Rewriter, LeavesLoopsPlacesAndKernelsAlone) {
  const std::string place = "element(buffer(argument, 0, index[1]), ";
  const std::string point = "r: a => lo(a) if lo(a) == hi(a)";
  expect_cases({
      {point, "end(store(" + place + "once), once), once)", "end(store(" + place + "0), 0), once)"},
      {point, "after(buffer(argument, 0, index[1]), once)", ""},
      {"r: a => 0", "store(" + place + "x), y)", "store(" + place + "0), 0)"},
  });
  testing::Sandbox box;
  const UOp kernel = box.graph.make(Op::Sink, {box.node("store(" + place + "once), 1)")}, Names{});
  const UOp call = box.graph.make(Op::Call, {kernel, box.node("buffer(global, 0, index[1])")});
  EXPECT_EQ(rewritten(point, call), call);
}

TEST(Rewriter, NamesTheRulesThatDoNotComeToRest) {
  const auto error = [](const std::string& rules, const std::string& text) -> std::string {
    testing::Sandbox box;
    try {
      rewritten(rules, box.node(text));
    } catch (const InputError& error) {
      return error.what();
    }
    return "no error";
  };
  EXPECT_THAT(
      error("first: abs(a) => -a\nthere: -a => a * -1\nback: a * -1 => -a", "abs(x)"),
      HasSubstr(
          "a.rules:3:1: error: rewriting does not come to rest; these rules keep firing: t.there, t.back\n"));
  EXPECT_THAT(error("wrap: -a => -a + 0", "-x"), HasSubstr("keep firing: t.wrap\n"));
  EXPECT_THAT(error("grow: a + c => a + (c + 1) - 1", "x + 0"), HasSubstr("keep firing: t.grow\n"));
  // Neither the rules that lead into a growing cycle are named, nor those that tidy up within it.
  const std::string grow =
      "first: abs(a) => max(a, 0)\nup: max(a, c) => min(-a, c + 1)\ndown: min(a, c) => max(a, c)\n";
  EXPECT_THAT(error(grow + "tidy: --a => a", "abs(x)"), HasSubstr("keep firing: t.up, t.down\n"));
  // Here the tidying walks the whole term, which grows, so that it makes nearly all of the firings.
  EXPECT_THAT(
      error("grow: max(a, c) => max((a - 1) // 2, c)\ntidy: (a - c) // 2 => a // 2 - (c + 1)", "max(x, 0)"),
      HasSubstr("keep firing: t.grow\n"));
  std::string ring;
  std::string names;
  for (int step = 0; step < 150; ++step) {
    ring += fmt::format("r{0:03}: max(a, {0}) => max(abs(a), {1})\n", step, (step + 1) % 150);
    names += fmt::format("{}t.r{:03}", step == 0 ? "" : ", ", step);
  }
  EXPECT_THAT(error(ring, "max(x, 0)"), HasSubstr("keep firing: " + names + "\n"));
  EXPECT_THAT(error("r for f32: pad(t, [a], [b]) => t", "pad(t, [1, 0], [0, 0])"),
              HasSubstr("a.rules:2:1: error: `t.r` gave an ill-formed result"));
}

TEST(Rewriter, AChainAHundredThousandDeepDoesNotOverflowTheStack) {
  testing::Sandbox box;
  const RuleSet rules(shipped_rules_of(Phase::Kernels), {});
  const UOp x = box.node("x");
  const UOp y = box.node("y");
  constexpr int kDepth = 100'000;
  // The first comes down to one node. In the second, every level changes and every level stays.
  UOp steps = x;
  UOp padded = x;
  UOp plain = x;
  for (int step = 0; step < kDepth; ++step) {
    steps = steps + 1;
    const auto level = [&](UOp below) { return step % 2 == 0 ? floor_div(below, 7) : below * y; };
    padded = level(padded + 0);
    plain = level(plain);
  }
  EXPECT_TRUE(Rewriter(rules).rewrite(steps) == x + kDepth);
  EXPECT_TRUE(Rewriter(rules).rewrite(padded) == plain);
}

TEST(Rewriter, CopesWithLongSumsAndSharedTerms) {
  testing::Sandbox box;
  const RuleSet rules(shipped_rules_of(Phase::Kernels), {});
  const UOp x = box.node("x");
  UOp wide = x;
  for (int term = 2; term < 100; ++term) wide = wide + floor_div(x, term);
  EXPECT_EQ(Rewriter(rules).rewrite(wide), wide);
  EXPECT_EQ(rewritten("r: a + b + d + e + f + g + h + ..r => 0 if h < 0", wide[0]), wide[0]);

  std::string bounds = "lo(a)";
  for (int term = 0; term < 60; ++term) bounds += " + lo(a)";
  EXPECT_EQ(rewritten("r: -a => 0 if a < " + bounds, -x), -x);

  UOp doubled = box.node("n");
  for (int step = 0; step < 200; ++step) doubled = doubled + doubled;
  EXPECT_EQ(rewritten("r for i32: c + ..r => r", doubled), doubled);
}

}  // namespace
}  // namespace tenet
