#include <gmock/gmock.h>

#include "ir/text/text.h"
#include "rules/engine/joint.h"
#include "rules/engine/shipped.h"
#include "rules/lint/lint.h"
#include "tests/support/programs.h"

namespace tenet {
namespace {

std::vector<Rule> float_rules(const std::string& lines) {
  return parse_rules({"mine.rules", "table mine for f32\n" + lines});
}

/// What the rule makes of an expression over a few inputs.
std::string after_rule(const std::string& rule, const std::string& expression) {
  Graph graph;
  const UOp sink =
      testing::program(graph,
                       "dim n: 0..4\ninput a: f32[2, 3]\ninput b: f32[3, 3]\ninput e: f32[n, 3]\n"
                       "input x: f32[1, 2, 5]\ninput w: f32[4, 2, 3]\ninput s: f32[]\noutput y = " +
                           expression);
  const std::vector<Rule> rules = float_rules("r: " + rule);
  return print_expression(
      Rewriter(RuleSet(addresses_of(rules), granted_by(MathMode::Fast))).rewrite(sink[0]));
}

TEST(NamedOpRules, MatchAnAxisByNameOrByNumber) {
  const std::string rule = "concat(relu(t), relu(u), k) => relu(concat(t, u, k))";
  EXPECT_EQ(after_rule(rule, "concat(relu(a), relu(e), 0)"), "relu(concat(a, e, 0))");
  EXPECT_EQ(after_rule(rule, "concat(relu(a), sigmoid(e), 0)"), "concat(relu(a), sigmoid(e), 0)");
  EXPECT_EQ(after_rule(rule + " if k == rank(t) - 1", "concat(relu(a), relu(b), 0)"),
            "concat(relu(a), relu(b), 0)");
  EXPECT_EQ(after_rule("softmax(t, 1) => t", "softmax(softmax(a, 1), 0)"), "softmax(a, 0)");
  EXPECT_EQ(after_rule("softmax(softmax(t, k), k) => t", "softmax(softmax(a, 1), 0)"),
            "softmax(softmax(a, 1), 0)");
}

TEST(NamedOpRules, MayAskForAConstantTensor) {
  const std::string rule = "relu(t) => t if constant(t)";
  EXPECT_EQ(after_rule(rule, "relu(a)"), "relu(a)");
  EXPECT_EQ(after_rule(rule, "relu(-iota(f32, 3))"), "-iota(f32, 3)");
  EXPECT_EQ(after_rule(rule, "relu(iota(f32, 3) + s)"), "relu(iota(f32, 3) + s)");
  EXPECT_EQ(after_rule("relu(t) => t if not constant(t)", "relu(a)"), "a");
  for (const char* guard : {"constant(t + t)", "constant(u)", "constant(t), not constant(t)"})
    EXPECT_THROW(float_rules(std::string("r: relu(t) => t if ") + guard), InputError) << guard;
}

TEST(NamedOpRules, MatchAConcatOfSeveralParts) {
  const std::string rule = "concat(t, u, v, k) => concat(t, concat(u, v, k), k)";
  EXPECT_EQ(after_rule(rule, "concat(concat(a, b, 0), e, 0)"), "concat(a, concat(b, e, 0), 0)");
}

TEST(NamedOpRules, SpatialListsStartAtTheThirdAxis) {
  const std::string rule =
      "conv(pad(t, [l], [h]), u, [s], [p], [q], [d], g) => conv(t, u, [s], [p + l[axis + 2]], [q + h[axis + "
      "2]], [d], g)"
      " if axis >= 2 or l + h == 0";
  EXPECT_EQ(after_rule(rule, "conv(pad(x, [0, 0, 1], [0, 0, 2]), w, [2], [3], [0], [1], 1)"),
            "conv(x, w, [2], [4], [2], [1], 1)");
  EXPECT_THAT(after_rule(rule, "conv(pad(x, [1, 0, 1], [0, 0, 2]), w, [2], [3], [0], [1], 1)"),
              ::testing::HasSubstr("pad("));
}

TEST(NamedOpRules, AReductionMatchesWhetherOrNotItKeepsItsAxes) {
  const std::string rule = "maximum(flip(t, [f]), [r]) => maximum(t, [r]) if r or not f";
  EXPECT_EQ(after_rule(rule, "maximum(flip(a, [false, true]), [1])"),
            "reshape(reshape(maximum(a, [1]), [2, 1]), [2])");
  EXPECT_EQ(after_rule(rule, "maximum(flip(a, [true, true]), [1])"), "maximum(flip(a, [true, true]), [1])");
}

TEST(NamedOpRules, AGuardOnRankIsDecidedAtRankZero) {
  EXPECT_EQ(after_rule("relu(t) => t if rank(t) == 0", "relu(s) + sum(relu(a))"), "s + sum(relu(a), [0, 1])");
  EXPECT_EQ(after_rule("relu(t) => t if dim(t, 1) == 3", "relu(s) + sum(relu(a))"),
            "relu(s) + sum(a, [0, 1])");
}

TEST(NamedOpRules, OneOverTheRealsKeepsAwayFromTensorsThatMayBeEmpty) {
  const std::string rule = "matmul(matmul(t, u), v) => matmul(t, matmul(u, v)) needs reassoc";
  EXPECT_EQ(after_rule(rule, "matmul(matmul(a, b), b)"), "matmul(a, matmul(b, b))");
  EXPECT_EQ(after_rule(rule, "matmul(matmul(transposed(e), e), b)"), "matmul(matmul(transposed(e), e), b)");
}

TEST(NamedOpRules, LeaveAProtectedValueWhole) {
  Graph graph;
  const UOp sink = testing::program(graph, "input a: f32[3]\nshared = relu(- -a)\noutput y = relu(shared)");
  const std::vector<Rule> rules = float_rules("twice: relu(relu(t)) => relu(t)\nsigns: - -t => t");
  const RuleSet set(addresses_of(rules), {});
  Rewriter rewriter(set);
  rewriter.protect(sink[0].sources());
  EXPECT_EQ(print_expression(rewriter.rewrite(sink[0])), "relu(relu(a))");
  EXPECT_EQ(print_expression(Rewriter(set).rewrite(sink[0])), "relu(a)");
}

/// What the rule makes of several expressions.
Names after_joint_rule(const std::string& rule, const Names& expressions) {
  std::string text =
      "dim n: 1..4\ninput a: f32[n, 3]\ninput b: f32[3, 3]\ninput d: f32[3, 2]\ninput e: f32[3, 3]\n";
  for (const std::string& expression : expressions)
    text += fmt::format("output y{} = {}\n", text.size(), expression);
  Graph graph;
  UOp sink = testing::program(graph, text);
  const std::vector<Rule> rules = float_rules("r: " + rule);
  rewrite_jointly(addresses_of(rules), {}, {sink}, nullptr,
                  [&](const NodeMap& successors) { sink = successors.at(sink); });
  Names results;
  for (const UOp result : sink.sources()) results.push_back(print_expression(result));
  return results;
}

constexpr const char* kSharedInput =
    "matmul(t, u), matmul(t, v) => split(matmul(t, concat(u, v, rank(t) - 1)), rank(t) - 1, dim(u, rank(t) - "
    "1))";

TEST(JointRules, ReplaceNodesThatShareAnOperand) {
  EXPECT_EQ(after_joint_rule(kSharedInput, {"relu(matmul(a, b))", "matmul(e, b)", "matmul(a, d)"}),
            (Names{"relu(head(matmul(a, concat(b, d, 1)), 1, 3))", "matmul(e, b)",
                   "tail(matmul(a, concat(b, d, 1)), 1, 3)"}));
  EXPECT_EQ(after_joint_rule("split(concat(t, u, k), k, m) => t, u if m == dim(t, k)",
                             {"head(concat(b, d, 1), 1, 3)", "tail(concat(b, d, 1), 1, 3)",
                              "tail(concat(b, d, 1), 1, 2)"}),
            (Names{"b", "d", "tail(concat(b, d, 1), 1, 2)"}));
}

TEST(JointRules, MergeAnyNumberInRounds) {
  for (const std::string& result :
       after_joint_rule(kSharedInput, {"matmul(a, b)", "matmul(a, d)", "matmul(a, e)"}))
    EXPECT_THAT(result, ::testing::HasSubstr("matmul(a, concat(concat(b, d, 1), e, 1))"));
}

TEST(JointRules, DoNotFireWhereOneOutputFeedsAnother) {
  const Names chained = {"matmul(b, relu(matmul(b, e)))"};
  EXPECT_EQ(after_joint_rule(kSharedInput, chained), chained);
}

TEST(JointRules, NeedTheirGuardAndTheirLicence) {
  const Names both = {"matmul(a, b)", "matmul(a, d)"};
  for (const char* clause : {" if constant(u)", " if dim(u) == dim(v)", " needs reassoc"})
    EXPECT_EQ(after_joint_rule(std::string(kSharedInput) + clause, both), both) << clause;
}

TEST(JointRules, MayKeepAnOutputAndMustComeToRest) {
  EXPECT_EQ(after_joint_rule("exp(t), exp(-t) => exp(t), 1 / exp(t)", {"exp(-b)", "exp(b)"}),
            (Names{"1.0 / exp(b)", "exp(b)"}));
  EXPECT_THAT([] { after_joint_rule("exp(t), -t => exp(abs(t)), -abs(t)", {"exp(b)", "-b"}); },
              ::testing::ThrowsMessage<InputError>(::testing::HasSubstr("does not come to rest")));
}

TEST(NamedOpRules, MistakesAreExplained) {
  for (const auto& [rule, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"r: concat(a, b) => a", "write this as `concat(a, b, k)`"},
           {"r: relu(a) => matmul(a)", "write this as `matmul(a, b)`"},
           {"r: concat(a, b, k + 1) => a", "in a pattern `k` is a name or a number"},
           {"r: matmul(a, 2) => a", "`matmul` needs a tensor"},
           {"r for i32: softmax(a, k) => a", "`softmax` is not defined on i32"},
           {"r: a + b => matmol(a, b)", "did you mean `matmul`"},
           {"r: conv(x, w, [s], [p], [q], [d], g) => x if s == dim(w)", "only the spatial ones"},
           {"r: relu(a), exp(a) => a", "2 pattern(s), but 1 result(s)"},
           {"r: relu(a), exp(b) => a, b", "must share a tensor"},
           {"r: relu(a), a => a, a", "must be an op on tensors"},
           {"r: relu(a), exp(a) => a, a given k", "a directed rule has only one output"},
           {"r: matmul(a, b), exp(a) => a, a needs reorder", "the pattern must be one"},
           {"r: sum(i < n, sum(j < m, f[i, j])) => f[0]", "`f` takes 2 indices"},
           {"r: sum(i < n, f[i, i]) => f[0, 0]", "must be a different counter"},
           {"r: relu(a) => a needs reorder", "the pattern must be one"}}) {
    EXPECT_THAT([&] { float_rules(rule); },
                ::testing::ThrowsMessage<InputError>(::testing::HasSubstr(message)));
  }
}

TEST(NamedOpRules, TheLintTellsNamedOpsApart) {
  const auto warnings = [](const std::string& lines) {
    return lint_rules(addresses_of(float_rules(lines))).size();
  };
  EXPECT_EQ(warnings("a: relu(relu(t)) => relu(t)\nb: transposed(transposed(t)) => t"), 0);
  EXPECT_GT(
      warnings(
          "a: relu(transposed(t)) => transposed(relu(t))\nb: transposed(relu(t)) => relu(transposed(t))"),
      0);
}

}  // namespace
}  // namespace tenet
