// The prover tests a rule before it tries to prove it, and that would hide an encoding that proves false
// rules. So here the solver gets false rules directly, and must fail on every route that the prover has.

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "tests/support/effort.h"
#include "tests/verify/mutants.h"
#include "verify/replay/replay.h"
#include "verify/replay/sampler.h"
#include "verify/smt/rule_solver.h"

namespace tenet {
namespace {

/// Enough for most true rules, and for elimination to reach its last step.
unsigned resource_limit(smt::Encoding encoding, const RuleInstance& instance) {
  return encoding.division == smt::Encoding::Division::Eliminated || has_whole_ops(instance) ? 250'000
                                                                                             : 30'000;
}

std::vector<Rule> case_rules() {
  std::vector<Rule> rules;
  for (const char* name : {"right", "wrong", "scalars", "division", "licences", "reductions", "movement",
                           "guards", "non_finite", "default_licences", "named_ops"}) {
    const std::string path = fmt::format("tests/cases/{}.rules", name);
    std::ranges::move(parse_rules({path, read_file(path)}), std::back_inserter(rules));
  }
  return rules;
}

/// The ranks of a counterexample, if the evaluator confirms one. Over the reals, a proof leaves out where the
/// pattern has no value, so only sides that are both defined and far apart contradict it.
std::optional<Ints> ranks_where_false(const RuleInstance& instance, std::span<const Reading> readings,
                                      smt::RuleSolver& solver) {
  const auto is_false_at = [&](const Assignment& assignment) {
    return replay(instance, readings, assignment) ==
           (readings[0].over_reals ? ReplayOutcome::FarApart : ReplayOutcome::Refutes);
  };
  Sampler sampler(instance, readings[0].over_reals);
  for (int trial = sampler.affordable(1000); trial > 0; --trial) {
    const Assignment assignment = sampler.next();
    if (is_false_at(assignment)) return assignment.ranks;
  }
  // Few samples satisfy a guard that is an equation.
  Case part = {.ranks = Ints(instance.rank_classes, has_whole_ops(instance) ? 3 : 1),
               .limit = int64_t{1} << 31};
  set_spatial_ranks(instance, part.ranks);
  const smt::Encoding encoding = smt::encodings_for(readings[0], part)[0];
  const smt::RuleAnswer answer = solver.ask({smt::Question::Kind::CanFail, readings[0], part, encoding},
                                            resource_limit(encoding, instance));
  return answer.model && is_false_at(*answer.model) ? std::optional(part.ranks) : std::nullopt;
}

bool proves(smt::RuleSolver& solver, const Reading& reading, const Case& whole) {
  return std::ranges::any_of(plans_for(reading.instance, whole), [&](const Plan& plan) {
    return std::ranges::all_of(plan, [&](const Case& part) {
      return std::ranges::any_of(smt::encodings_for(reading, part), [&](smt::Encoding encoding) {
        const smt::Question question = {smt::Question::Kind::CanFail, reading, part, encoding};
        return solver.ask(question, resource_limit(encoding, reading.instance)).is_unsat();
      });
    });
  });
}

/// Gives whether the instance was found to be false.
bool expect_no_proof_if_false(const Rule& rule, const RuleInstance& instance) {
  smt::ProvedQueries proved;
  smt::RuleSolver solver(proved, 3600);
  const std::vector<Reading> readings = readings_of(instance, rule.needs());
  const std::optional<Ints> ranks = ranks_where_false(instance, readings, solver);
  if (!ranks) return false;
  const std::string text = testing::print_mutant(rule, instance);
  for (const Reading& reading : readings) {
    EXPECT_FALSE(proves(solver, reading, {.ranks = *ranks})) << text;
    if (ranks->empty()) continue;
    EXPECT_FALSE(proves(solver, reading, {.ranks = Ints(ranks->size(), kAnyRank)})) << text;
  }
  return true;
}

/// At one of the rule's types, drops each clause in turn, and then tries other mutants in a random order
/// until `most` of those were false. Gives the number that were false in all.
int false_mutants_of(const Rule& rule, int most) {
  std::mt19937 random(std::hash<std::string>()(rule.name()));
  const RuleInstance& instance = rule.instances()[random() % rule.instances().size()];
  const auto is_false = [&](const RuleInstance& mutant) { return expect_no_proof_if_false(rule, mutant); };
  int count = static_cast<int>(std::ranges::count_if(testing::without_each_clause(instance), is_false));
  std::vector<RuleInstance> mutants = testing::with_each_change(instance);
  std::ranges::shuffle(mutants, random);
  most += count;
  for (size_t i = 0; i < mutants.size() && count < most; ++i) count += is_false(mutants[i]) ? 1 : 0;
  return count;
}

TEST(SlowSoundness, TheSolverProvesNoFalseRule) {
  int false_rules = 0;
  for (const Rule& rule : case_rules())
    false_rules += expect_no_proof_if_false(rule, rule.instances()[0]) ? 1 : 0;
  EXPECT_GE(false_rules, 60);
}

// No replay confirms that these are false, so only the solver stands between them and a proof.
TEST(SlowSoundness, ALicenceAdmitsNoOtherLawOfTensorSums) {
  const auto is_proved = [](const std::string& text) {
    const Rule rule = parse_rules({"mine.rules", "table mine for f32\n" + text}).at(0);
    const RuleInstance& instance = rule.instances()[0];
    smt::ProvedQueries proved;
    smt::RuleSolver solver(proved, 3600);
    return std::ranges::any_of(readings_of(instance, rule.needs()), [&](const Reading& reading) {
      return proves(solver, reading, {.ranks = Ints(instance.rank_classes, 2)});
    });
  };
  const std::string spread = ": matmul(a, b + d) => matmul(a, b) + matmul(a, d) needs ";
  EXPECT_TRUE(is_proved("r" + spread + "reassoc"));
  EXPECT_FALSE(is_proved("r" + spread + "reorder"));
  EXPECT_FALSE(is_proved("r: matmul(a, b) / c => matmul(a, b / c) needs reciprocal"));

  // Each sum of halves rounds by itself.
  const std::string twice = ": sum(sum(t, [r]), [q]) => sum(t, [r or q]) needs reorder";
  EXPECT_TRUE(is_proved("r" + twice));
  EXPECT_FALSE(is_proved("r for f16" + twice));

  // The columns that the pattern drops may be infinite, and the result multiplies them by zero.
  const std::string masked =
      ": matmul(shrink(a, [s], [n]), b) => matmul(a, pad(b, [0], [where(axis == 0, dim(a, 1) - dim(b), 0)]))"
      " if s == 0, axis == 1 or n == dim(a)";
  EXPECT_TRUE(is_proved("r for i32" + masked));
  EXPECT_FALSE(is_proved("r" + masked + " needs reassoc"));
  EXPECT_FALSE(is_proved("r" + masked + " needs reorder"));

  // The result divides by elements that the pattern only sums.
  EXPECT_FALSE(is_proved("r: sum(t * u, [r]) => sum(t * u * u / u, [r]) needs reassoc"));
}

TEST(SlowSoundness, TheSolverProvesNoFalseMutantOfACaseRule) {
  int false_rules = 0;
  const std::vector<Rule> rules = case_rules();
  for (size_t i = 0; i < rules.size(); i += testing::effort(3, 1)) {
    if (rules[i].name().starts_with("refuted.") || rules[i].name().starts_with("wrong.")) continue;
    false_rules += false_mutants_of(rules[i], testing::effort(1, 5));
  }
  EXPECT_GE(false_rules, testing::effort(40, 400));
  fmt::print("{} false mutants\n", false_rules);
}

/// The rules are dealt out to this many tests, which can run side by side.
constexpr int kShares = 4;
class SlowMutation : public ::testing::TestWithParam<int> {};

TEST_P(SlowMutation, TheSolverProvesNoFalseMutantOfAShippedRule) {
  int false_rules = 0;
  for (size_t i = GetParam(); i < shipped_rules().size(); i += testing::effort(kShares * 7, kShares)) {
    const int count = false_mutants_of(shipped_rules()[i], testing::effort(1, 6));
    EXPECT_GT(count, 0) << shipped_rules()[i].name();
    false_rules += count;
  }
  fmt::print("{} false mutants\n", false_rules);
}
INSTANTIATE_TEST_SUITE_P(Slow, SlowMutation, ::testing::Range(0, kShares));

}  // namespace
}  // namespace tenet
