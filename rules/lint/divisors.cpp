#include "rules/lint/divisors.h"

#include <algorithm>

namespace tenet::lint {

GuardBounds::GuardBounds(const RuleInstance& instance) {
  for (const Variable& variable : instance.variables) variables_.push_back(Facts::of_type(variable.dtype));
  for (const Term& clause : instance.guard) {
    const bool is_strict = applies(clause, Op::Lt);
    if ((!is_strict && !applies(clause, Op::Le)) || is_float(clause.operands[0].dtype)) continue;
    const Term& low = clause.operands[0];
    const Term& high = clause.operands[1];
    const auto narrow = [&](const Term& side, Wide lo, Wide hi) {
      if (side.kind != Term::Kind::Variable) return;
      Facts& facts = variables_[side.variable];
      lo = std::max(facts.lo, lo);
      hi = std::min(facts.hi, hi);
      if (lo <= hi) facts = Facts::between(side.dtype, lo, hi);
    };
    // Only the sign matters, and 0 is safe to step from.
    const Wide gap = is_strict ? 1 : 0;
    if (of(low).lo >= 0) narrow(high, gap, Facts::kUnbounded);
    if (of(high).hi <= 0) narrow(low, -Facts::kUnbounded, -gap);
  }
}

Facts GuardBounds::of(const Term& term) const {
  if (term.kind == Term::Kind::Literal) return Facts::of_value(term.value);
  if (term.kind == Term::Kind::Variable) return variables_[term.variable];
  if (term.kind != Term::Kind::Apply) return Facts::of_type(term.dtype);
  std::vector<Facts> operands;
  operands.reserve(term.operands.size());
  for (const Term& operand : term.operands) operands.push_back(of(operand));
  return transfer(term.op, term.dtype, operands);
}

}  // namespace tenet::lint
