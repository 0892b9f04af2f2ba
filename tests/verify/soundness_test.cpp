// The prover tests a rule before it tries to prove it, and that would hide an encoding that proves false
// rules. So here the solver gets false rules directly, and must fail on every route that the prover has.

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "tests/support/effort.h"
#include "verify/replay/replay.h"
#include "verify/replay/sampler.h"
#include "verify/smt/solver.h"
#include "verify/terms.h"

namespace tenet {
namespace {

constexpr unsigned kResourceLimit = 30'000;

std::vector<Rule> case_rules() {
  std::vector<Rule> rules;
  for (const char* name : {"right", "wrong", "scalars", "licences", "reductions", "movement"}) {
    const std::string path = fmt::format("tests/cases/{}.rules", name);
    std::ranges::move(parse_rules({path, read_file(path)}), std::back_inserter(rules));
  }
  return rules;
}

/// The ranks of a counterexample, if testing finds one. Over the reals, a proof leaves out where the pattern
/// has no value, so only sides that are both defined and far apart contradict it.
std::optional<Ints> ranks_where_false(const RuleInstance& instance, std::span<const Reading> readings) {
  Sampler sampler(instance, readings[0].over_reals);
  for (int trial = 0; trial < 1000; ++trial) {
    const Assignment assignment = sampler.next();
    const Finding wanted = readings[0].over_reals ? Finding::FarApart : Finding::Refutes;
    if (replay(instance, readings, assignment) == wanted) return assignment.ranks;
  }
  return std::nullopt;
}

bool solver_proves(const Reading& reading, const Ints& ranks) {
  smt::ProvedQueries proved;
  smt::Solver solver(proved, 3600);
  return std::ranges::any_of(plans_for(reading.instance, {.ranks = ranks}), [&](const Plan& plan) {
    return std::ranges::all_of(plan, [&](const Case& part) {
      return std::ranges::any_of(smt::encodings_for(reading, part), [&](smt::Encoding encoding) {
        const smt::Question question = {smt::Question::Kind::CanFail, reading, part, encoding};
        return solver.ask(question, kResourceLimit).kind == smt::Answer::Kind::No;
      });
    });
  });
}

/// Gives whether the instance was found to be false.
bool expect_no_proof_if_false(const Rule& rule, const RuleInstance& instance) {
  const std::vector<Reading> readings = readings_of(instance, rule.needs());
  const std::optional<Ints> ranks = ranks_where_false(instance, readings);
  if (!ranks) return false;
  std::string text =
      fmt::format("{} => {}", print_term(instance.pattern, instance), print_term(instance.result, instance));
  for (const Term& clause : instance.guard) text += " if " + print_term(clause, instance);
  for (const Reading& reading : readings) {
    EXPECT_FALSE(solver_proves(reading, *ranks)) << rule.name() << " at " << instance.types << ": " << text;
  }
  return true;
}

/// Changes one term and keeps its type: into a literal, one of its operands, or a neighbouring op.
void mutate(Term& term, std::mt19937& random) {
  const size_t way = random() % 4;
  if (term.kind == Term::Kind::Literal) {
    term.value = Scalar::from_int(term.dtype, static_cast<int>(way) - 1);
  } else if (term.kind == Term::Kind::Reduction && term.reduction != ReduceKind::Dot &&
             term.dtype != DType::Bool) {
    term.reduction = term.reduction == ReduceKind::Sum ? ReduceKind::Product : ReduceKind::Sum;
  } else if (term.kind == Term::Kind::Apply && term.operands.size() == 2 && way == 0) {
    std::swap(term.operands[0], term.operands[1]);
  } else if (term.kind == Term::Kind::Apply && term.operands.size() == 2 && way < 3) {
    const OpInfo& other = op_table()[static_cast<size_t>(Op::Add) + random() % 21];
    if (accepts(other.op, term.operands[0].dtype) &&
        has_flag(other.op, Comparison) == has_flag(term.op, Comparison)) {
      term.op = other.op;
    }
  } else if (term.kind == Term::Kind::Apply || term.kind == Term::Kind::Move) {
    Term operand = term.operands[term.kind == Term::Kind::Move ? 0 : random() % term.operands.size()];
    if (operand.dtype == term.dtype && operand.rank_class == term.rank_class) term = std::move(operand);
  } else if (term.dtype == DType::Index && term.kind != Term::Kind::List && !is_variable(term)) {
    term = literal_term(Scalar::from_int(DType::Index, way));
  }
}

RuleInstance mutant_of(const RuleInstance& instance, std::mt19937& random) {
  int count = 0;
  for_each_term(instance, [&](const Term& /*any*/) { ++count; });
  int chosen = static_cast<int>(random() % count);
  RuleInstance mutant = with_changed_terms(instance, [&](Term& term) {
    if (chosen-- == 0) mutate(term, random);
  });
  if (!mutant.guard.empty() && random() % 4 == 0) mutant.guard.pop_back();
  return mutant;
}

TEST(SlowSoundness, TheSolverProvesNoFalseRule) {
  int false_rules = 0;
  for (const Rule& rule : case_rules())
    false_rules += expect_no_proof_if_false(rule, rule.instances()[0]) ? 1 : 0;
  EXPECT_GE(false_rules, 60);
}

TEST(SlowSoundness, TheSolverProvesNoFalseNeighbourOfATrueRule) {
  std::mt19937 random(testing::effort(1, 2));
  int false_rules = 0;
  for (const Rule& rule : case_rules()) {
    if (rule.name().starts_with("refuted.") || rule.name().starts_with("wrong.")) continue;
    for (int round = 0; round < testing::effort(2, 40); ++round) {
      const RuleInstance& instance = rule.instances()[random() % rule.instances().size()];
      false_rules += expect_no_proof_if_false(rule, mutant_of(instance, random)) ? 1 : 0;
    }
  }
  EXPECT_GE(false_rules, 40);
  RecordProperty("false_rules", false_rules);
}

}  // namespace
}  // namespace tenet
