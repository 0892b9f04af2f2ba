#include "verify/replay/drawing.h"

#include <algorithm>

#include "verify/prover/terms.h"
#include "verify/replay/evaluation.h"

namespace tenet {

std::vector<Term> drawable_clauses(const RuleInstance& instance) {
  std::vector<Term> clauses;
  std::ranges::copy_if(instance.guard, std::back_inserter(clauses), [&](const Term& clause) {
    return std::ranges::none_of(variables_in(clause, instance),
                                [&](int one) { return instance.is_proposed(one); });
  });
  return clauses;
}

bool is_examined(int variable, const RuleInstance& instance) {
  const auto reads = [&](const Term& term) {
    return std::ranges::count(variables_in(term, instance), variable) != 0;
  };
  return std::ranges::any_of(instance.guard, reads) || uses_bound(instance, Term::Kind::Lo, variable) ||
         uses_bound(instance, Term::Kind::Hi, variable) ||
         std::ranges::any_of(instance.proposals,
                             [&](const Proposal& one) { return std::ranges::any_of(one.arguments, reads); });
}

GuardSearch::GuardSearch(const RuleInstance& instance, bool tame_floats, uint64_t seed)
    : instance_(instance),
      clauses_(drawable_clauses(instance)),
      sampler_(instance, tame_floats, seed),
      random_(seed) {}

std::optional<Assignment> GuardSearch::draw(Spread spread, int false_clause) {
  constexpr int kMaxSteps = 60;
  Assignment values = sampler_.next();
  set_bounds(values, spread);
  std::vector<int> wrong = misses(values, false_clause);
  for (int step = 0; step < kMaxSteps && !wrong.empty(); ++step) {
    Assignment changed = values;
    change(changed, clauses_[wrong[random_() % wrong.size()]]);
    set_bounds(changed, spread);
    if (std::vector<int> now = misses(changed, false_clause); now.size() <= wrong.size()) {
      values = std::move(changed);
      wrong = std::move(now);
    }
  }
  return wrong.empty() ? std::optional(values) : std::nullopt;
}

/// `lo` and `hi` become the bounds that the matcher is to know of the variable.
void GuardSearch::set_bounds(Assignment& values, Spread spread) {
  for (size_t variable = 0; variable < values.variables.size(); ++variable) {
    Assigned& assigned = values.variables[variable];
    const auto& [name, kind, type, rank_class, is_constant] = instance_.variables[variable];
    if (!is_scalar(instance_.variables[variable]) || is_float(type)) continue;
    const Wide value = assigned.values[0].as_int();
    const auto reach = [&] {
      return spread == Spread::Narrow && kind == Variable::Kind::Any ? static_cast<Wide>(random_() % 3) : 0;
    };
    const DType limits = type == DType::Index ? DType::I64 : type;
    assigned.lo = Scalar::from_int(type, std::max(value - reach(), min_value(limits)));
    assigned.hi = Scalar::from_int(type, std::min(value + reach(), max_value(limits)));
  }
}

std::vector<int> GuardSearch::misses(const Assignment& values, int false_clause) const {
  std::vector<int> wrong;
  for (int clause = 0; clause < std::ssize(clauses_); ++clause) {
    try {
      if (Evaluation(instance_, values).satisfies({&clauses_[clause], 1}) != (clause == false_clause))
        continue;
    } catch (const OutOfReach&) {  // NOLINT(bugprone-empty-catch): a clause with no value is a miss
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): likewise
    }
    wrong.push_back(clause);
  }
  return wrong;
}

/// Solves the clause for a variable that is one side of it, or draws one of its variables afresh.
void GuardSearch::change(Assignment& values, const Term& clause) {
  if (clause.kind == Term::Kind::Apply && has_flag(clause.op, Comparison) && random_() % 2 == 0) {
    const size_t side = random_() % 2;
    const Term& unknown = clause.operands[side];
    if (clause.rank_class < 0 && is_variable(unknown) && is_scalar(instance_.variables[unknown.variable])) {
      try {
        const Scalar other = Evaluation(instance_, values).value(clause.operands[1 - side]).at(0);
        const uint64_t offset = clause.op == Op::Eq ? 0 : random_() % 3 - 1;
        values.variables[unknown.variable].values = {Scalar::from_bits(other.dtype(), other.bits() + offset)};
        return;
      } catch (const OutOfReach&) {  // NOLINT(bugprone-empty-catch): draw afresh instead
      }
    }
  }
  const std::vector<int> variables = variables_in(clause, instance_);
  const Assignment fresh = sampler_.next();
  if (variables.empty() || fresh.ranks != values.ranks) return;
  const int variable = variables[random_() % variables.size()];
  values.variables[variable] = fresh.variables[variable];
}

}  // namespace tenet
