// Derivatives and the other directed rules: their errors, their refutations, and the solver on false ones.

#include <gmock/gmock.h>

#include <random>

#include "rules/engine/shipped.h"
#include "tests/support/effort.h"
#include "tests/verify/mutants.h"
#include "verify/prover/tangent.h"
#include "verify/replay/replay.h"
#include "verify/replay/sampler.h"
#include "verify/smt/rule_solver.h"

namespace tenet {
namespace {

using ::testing::HasSubstr;

std::vector<Rule> rule_at_f32(const std::string& text) {
  return parse_rules({"t.rules", "table t for f32\nr: " + text});
}
Judgement judged(const std::string& text) { return prove_rules(rule_at_f32(text))[0]; }

constexpr const char* kHalves =
    "sum(t, [r]) => sum(shrink(t, [0], [where(axis == k, s, dim(t))]), [r]) + "
    "sum(shrink(t, [where(axis == k, s, 0)], [where(axis == k, dim(t) - s, dim(t))]), [r]) "
    "given k, s if 0 <= k < rank(t), axis != k or (r and 0 <= s <= dim(t))";

TEST(DirectedRules, SayWhatIsWrongWithThem) {
  for (const auto& [text, complaint] : std::initializer_list<std::pair<const char*, const char*>>{
           {"-vjp(-x, x, g) => g", "the whole of a pattern"},
           {"vjp(x * (y + z), x, g) => g", "one op, with a name for each operand"},
           {"vjp(product(i < n, x), x, g) => g", "one op, with a name for each operand"},
           {"vjp(x * x, x, g) => g", "must name one operand"},
           {"vjp(x * y, z, g) => g", "must name one operand"},
           {"vjp(x * y, x, y) => y", "a name of its own"},
           {"vjp(x < y, x, g) => g", "must be floats"},
           {"vjp(x * y, x) => x", "`vjp(op, operand, cotangent)`"},
           {"gather(t, p, k) => t", "positions must be machine integers"},
           {"sum(t, [r]) => sum(1, [r])", "needs a tensor"},
           {"permute(t, [p]) => permute(t, [inverse(t)])", "takes a list of numbers"},
           {"shrink(t, [a], [n]) => t given 1", "`given` takes names"},
           {"shrink(t, [a], [n]) => t given a", "`a` is already bound"}}) {
    EXPECT_THAT([&] { rule_at_f32(text); }, ::testing::ThrowsMessage<InputError>(HasSubstr(complaint)))
        << text;
  }
}

TEST(DirectedRules, ADerivativeMayChooseAnythingAtAKink) {
  EXPECT_EQ(judged("vjp(abs(x), x, g) => where(x < 0, -g, where(x == 0, 7, g))").verdict, Verdict::Proved);
  EXPECT_EQ(judged("vjp(abs(x), x, g) => where(x < 1, -g, g)").verdict, Verdict::Refuted);
}

TEST(SlowDirectedRules, ANamedOpHasTheTangentOfItsDefinition) {
  for (const auto& [text, verdict] : std::initializer_list<std::pair<const char*, Verdict>>{
           {"vjp(relu(x), x, g) => g", Verdict::Refuted},
           {"vjp(gelu(x), x, g) => g", Verdict::Refuted},
           {"vjp(sigmoid(x), x, g) => g * sigmoid(x)", Verdict::Refuted},
           {"vjp(sigmoid(x), x, g) => where(40 < x, 0, g * (sigmoid(x) * (1 - sigmoid(x))))",
            Verdict::Proved},
           {"vjp(matmul(a, b), a, g) => a * 0", Verdict::Refuted},
           {"vjp(concat(a, b, k), a, g) => shrink(g, [0], [dim(a)])", Verdict::Proved},
           {"vjp(concat(a, b, k), b, g) => shrink(g, [0], [dim(b)])", Verdict::Refuted},
           {"vjp(transposed(t), t, g) => transposed(g * g)", Verdict::Refuted},
           {"vjp(softmax(t, k), t, g) => g", Verdict::Unknown}}) {
    EXPECT_EQ(judged(text).verdict, verdict) << text;
  }
}

TEST(SlowDirectedRules, FalseOnesAreRefuted) {
  for (const char* text :
       {"vjp(x * y, x, g) => g * x", "vjp(tanh(x), x, g) => g * (1 - tanh(x))",
        "vjp(sqrt(x), x, g) => g / sqrt(x)", "vjp(x * y, x, g) => g * y * x / x",
        "vjp(pad(t, [a], [b]), t, g) => shrink(g, [b], [dim(t)])",
        "vjp(permute(t, [p]), t, g) => permute(g, [p])", "vjp(sum(t, [r]), t, g) => expand(g * g, [dim(t)])",
        "vjp(expand(t, [n]), t, g) => maximum(g, [n != dim(t)])",
        "vjp(scatter(t, p:i32, u, k), u, g) => gather(g, p, k)",
        "vjp(gather(t, p:i32, k), t, g) => scatter(where(t == t, 0, 0), p, g, k)", kHalves}) {
    const Judgement judgement = judged(text);
    EXPECT_EQ(judgement.verdict, Verdict::Refuted) << text << '\n' << judgement.reason;
  }
}

TEST(SlowDirectedRules, FalseOnesThatNoSampleShowsAreNotProved) {
  for (const char* text :
       {"gather(scatter_sum([n], p:i64, u, k), q:i64, k) => gather(scatter_sum([n], p, u, k), "
        "where(q == 777, 776, q), k) if axis != k or n > 777",
        "scatter(x / y, p:i64, u, k) => where(y == 0 and x == 12345, 7, scatter(x / y, p, u, k)) needs "
        "reassoc",
        "vjp(flip(t, [f]), t, g) => flip(g, [f]) * (expand(maximum(shrink(t, [0], [0]), [true]), [dim(t)]) * "
        "0 + 1)"}) {
    EXPECT_GT(prove_rules(rule_at_f32(text), {.resource_limit = 2'000'000})[0].verdict, Verdict::Bounded)
        << text;
  }
}

TEST(DirectedRules, ASumOfFloatsSplitsOnlyWithALicence) {
  EXPECT_EQ(judged(std::string(kHalves) + " needs reorder").verdict, Verdict::Proved);
}

/// At any rank the solver is given a lemma about row-major order. Here it must do without.
TEST(SlowDirectedRules, TheRuleForReshapeHoldsAtKnownRanks) {
  const Rule& rule = *std::ranges::find(sharding_rules(), "sharding.reshape", &Rule::name);
  const RuleInstance& instance = rule.instances()[1];
  const std::vector<Reading> readings = readings_of(instance, {});
  smt::ProvedQueries proved;
  smt::RuleSolver solver(proved, 3600);
  for (const Ints& ranks : {Ints{1, 2}, Ints{2, 1}, Ints{2, 2}}) {
    const Case part{.ranks = ranks, .limit = 6};
    const smt::Question question{smt::Question::Kind::CanFail, readings[0], part,
                                 smt::encodings_for(readings[0], part)[0]};
    EXPECT_EQ(solver.ask(question, 100'000'000).status, smt::Status::Unsat) << to_string(ranks);
  }
}

/// Gives whether the evaluator shows the mutant to be false, and then expects the solver not to prove it.
bool is_false_and_unproved(const Rule& rule, const RuleInstance& written) {
  constexpr unsigned kEnoughForMostTrueOnes = 2'000'000;
  const RuleInstance instance = written.pattern.kind == Term::Kind::Vjp ? with_tangent(written) : written;
  const std::vector<Reading> readings = readings_of(instance, rule.needs());
  smt::ProvedQueries proved;
  smt::RuleSolver solver(proved, 3600);
  const auto ask = [&](const Case& part, smt::Encoding encoding) {
    return solver.ask({smt::Question::Kind::CanFail, readings[0], part, encoding}, kEnoughForMostTrueOnes);
  };
  const auto is_false_at = [&](const Assignment& values) {
    return replay(instance, readings, values) > ReplayOutcome::Holds;
  };
  Sampler sampler(instance, readings[0].over_reals);
  std::optional<Assignment> example;
  for (int trial = 0; trial < 1000 && !example; ++trial) {
    if (Assignment values = sampler.next(); is_false_at(values)) example = std::move(values);
  }
  const Case small{.ranks = Ints(instance.rank_classes, 2), .limit = 4};
  if (!example) example = ask(small, smt::encodings_for(readings[0], small)[0]).model;
  if (!example || !is_false_at(*example)) return false;

  const std::string text = testing::print_mutant(rule, instance);
  for (const Case& part :
       {Case{.ranks = example->ranks}, Case{.ranks = Ints(example->ranks.size(), kAnyRank)}}) {
    for (const smt::Encoding encoding : smt::encodings_for(readings[0], part))
      EXPECT_NE(ask(part, encoding).status, smt::Status::Unsat) << text;
  }
  return true;
}

void expect_no_proof_of_mutants(std::span<const Rule> rules) {
  int total = 0;
  for (size_t i = 0; i < rules.size(); i += testing::effort(5, 1)) {
    const Rule& rule = rules[i];
    std::mt19937 random(i);
    const RuleInstance& instance = rule.instances()[random() % rule.instances().size()];
    std::vector<RuleInstance> mutants = testing::with_each_change(instance);
    std::erase_if(mutants, [&](const RuleInstance& mutant) {
      return print_term(mutant.pattern, mutant) != print_term(instance.pattern, instance);
    });
    std::ranges::shuffle(mutants, random);
    std::ranges::copy(testing::without_each_clause(instance), std::inserter(mutants, mutants.begin()));
    int count = 0;
    const int most = testing::effort(1, 4) + static_cast<int>(instance.guard.size());
    for (size_t next = 0; next < mutants.size() && count < most; ++next)
      count += is_false_and_unproved(rule, mutants[next]) ? 1 : 0;
    EXPECT_GT(count, 0) << rule.name();
    total += count;
  }
  fmt::print("{} false mutants\n", total);
}

TEST(SlowDirectedRules, TheSolverProvesNoFalseMutantOfADerivative) {
  expect_no_proof_of_mutants(gradient_rules());
}
TEST(SlowDirectedRules, TheSolverProvesNoFalseMutantOfAShardingRule) {
  expect_no_proof_of_mutants(sharding_rules());
}
TEST(SlowDirectedRules, TheSolverProvesNoFalseMutantOfAScheduleRule) {
  expect_no_proof_of_mutants(schedule_rules());
}

}  // namespace
}  // namespace tenet
