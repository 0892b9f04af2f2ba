// The rewriter trusts linear forms and `is_established`, so Z3 checks what they say of random expressions.

#include <gtest/gtest.h>

#include <random>

#include "ir/core/build.h"
#include "rules/engine/linear_form.h"
#include "rules/engine/match.h"
#include "tests/support/effort.h"
#include "verify/prover/prover.h"

namespace tenet {
namespace {

std::string text_of(UOp node) {
  if (node.is_const()) return fmt::format("({})", node.value());
  if (node.op() == Op::Var) return node.arg_as<VarArg>().name;
  if (node.op() == Op::Neg) return fmt::format("(-{})", text_of(node[0]));
  return fmt::format("({} {} {})", text_of(node[0]), info(node.op()).symbol, text_of(node[1]));
}

/// Expressions over `x`, which has no bounds, and `y` and `z`, which have.
// NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must repeat
class Expressions {
 public:
  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random_() % (most - least + 1));
  }

  UOp any(int depth) {
    if (depth == 0) return between(0, 5) == 0 ? graph.index(between(-9, 9)) : variables_[between(0, 2)];
    const UOp a = any(depth - 1);
    switch (between(0, 7)) {
      case 0: return -a;
      case 1: return a * between(-4, 6);
      case 2: return graph.index(between(-4, 6)) * a;
      case 3: return floor_div(a, between(-2, 6));
      case 4: return floor_mod(a, between(-2, 12));
      case 5: return a - any(static_cast<int>(between(0, depth - 1)));
      default: return a + any(static_cast<int>(between(0, depth - 1)));
    }
  }

  /// Something like the node, as clauses about unrelated ones are seldom established.
  UOp relative_of(UOp node) {
    if (between(0, 1) == 0) node = to_node(graph, linear_form(node).value());
    switch (between(0, 5)) {
      case 0: return node + between(-2, 2);
      case 1: return node + any(1) * between(-1, 4);
      case 2: return floor_mod(node, 2 * between(-2, 6)) + any(0) * (2 * between(0, 2));
      case 3: return floor_mod(node, 2 * between(1, 3)) * between(1, 3);
      case 4: return node * between(-1, 3);
      default: return node;
    }
  }

  /// A rule that is true exactly if the claim is, within the bounds.
  static std::string rule_for(size_t number, const std::string& claim) {
    return fmt::format(
        "r{}: where({}, x + y + z, x + y + z + 1) => x + y + z if 0 <= y, y <= 7, -3 <= z, z <= 2\n", number,
        claim);
  }

  Graph graph;

 private:
  std::mt19937_64 random_;
  UOps variables_ = {graph.make(Op::Var, {}, VarArg{"x", DType::Index}),
                     graph.make(Op::Var, {}, VarArg{"y", DType::Index, 0, 7}),
                     graph.make(Op::Var, {}, VarArg{"z", DType::Index, -3, 2})};
};

void expect_proved(const std::vector<std::string>& claims) {
  std::string text = "table claims for index\n";
  for (size_t number = 0; number < claims.size(); ++number)
    text += Expressions::rule_for(number, claims[number]);
  const std::vector<Rule> rules = parse_rules({"claims.rules", text});
  const std::vector<Judgement> judgements = prove_rules(rules, {.threads = 1});
  for (size_t number = 0; number < rules.size(); ++number)
    EXPECT_EQ(judgements[number].verdict, Verdict::Proved) << claims[number] << "\n"
                                                           << describe(rules[number], judgements[number]);
}

TEST(SlowGuards, ALinearFormEqualsItsNodeAndLiesWithinItsFacts) {
  Expressions random;
  std::vector<std::string> claims;
  while (claims.size() < testing::effort(30, 400)) {
    const UOp node = random.any(4);
    const LinearForm form = linear_form(node).value();
    const Facts facts = facts_of(form);
    const std::string text = text_of(node);
    std::string claim = fmt::format("{0} == {1} and {0} % {2} == {3}", text,
                                    text_of(to_node(random.graph, form)), facts.modulus, facts.remainder);
    if (facts.lo > -Facts::kUnbounded) claim += fmt::format(" and {} >= {}", text, facts.lo);
    if (facts.hi < Facts::kUnbounded) claim += fmt::format(" and {} <= {}", text, facts.hi);
    claims.push_back(claim);
  }
  expect_proved(claims);
}

TEST(SlowGuards, WhatIsEstablishedIsTrue) {
  Expressions random;
  std::vector<std::string> claims;
  // Each clause is over two terms and a constant.
  for (const std::string_view clause :
       {"{0} < {1}", "{0} <= {1}", "{0} == {1}", "{0} != {1}", "{0} < {2}", "{2} <= {0}", "{0} != {2}",
        "{0} == {1} + {2}", "{0} * {2} == {1}", "-{0} + {1} < {2}", "({0} - {1}) % {2} == 0",
        "({1} - {0}) % {2} == 0 and {2} > 1", "({1} - {0}) % ({2} * 2) == 0", "{0} % {2} == 0",
        "({0} + {1}) // {2} <= 1", "{2} // 2 * 2 == {2} % 3 - 3"}) {
    const auto with = [&](const std::string& a, const std::string& b, const std::string& c) {
      return fmt::format(fmt::runtime(clause), a, b, c);
    };
    const std::vector<Rule> rules =
        parse_rules({"a.rules", "table t for index\nr: a - b - c => a if " + with("a", "b", "c")});
    const RuleInstance& rule = rules[0].instances()[0];
    const size_t wanted = claims.size() + testing::effort(5, 60);
    for (int draw = 0; draw < 100'000 && claims.size() < wanted; ++draw) {
      const UOp a = random.any(3);
      const UOp b = random.relative_of(a);
      const UOp c = random.graph.index(random.between(-4, 6));
      const Match match{.rule = &rule, .graph = &random.graph, .bindings = {{a}, {b}, {c}}};
      if (a != b && is_established(rule.guard[0], match))
        claims.push_back(with(text_of(a), text_of(b), text_of(c)));
    }
    EXPECT_EQ(claims.size(), wanted) << clause << " is seldom established";
  }
  expect_proved(claims);
}

}  // namespace
}  // namespace tenet
