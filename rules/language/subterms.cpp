#include "rules/language/subterms.h"
#include "rules/language/term_kinds.h"

namespace tenet {
namespace {

void add_chain_terms(const Term& term, Op op, std::vector<const Term*>& terms) {
  if (!applies(term, op) || has_rest(term)) return terms.push_back(&term);
  for (const Term& operand : term.operands) add_chain_terms(operand, op, terms);
}

}  // namespace

bool reduces_tensors(const RuleInstance& rule) { return any_side_contains(rule, reduces_a_tensor); }

std::vector<const Term*> patterns_of(const RuleInstance& rule) {
  std::vector<const Term*> patterns = {&rule.pattern};
  for (const RuleOutput& other : rule.others) patterns.push_back(&other.pattern);
  return patterns;
}

bool accumulates_halves(const RuleInstance& rule) {
  const auto rounds = [](const Term& term) {
    return term.kind == Term::Kind::Fold && is_half(term.dtype) &&
           !is_associative(combiner(term.reduction), term.dtype);
  };
  return std::ranges::count(rule.variables, Variable::Kind::Counter, &Variable::kind) != 0 &&
         (contains(rule.pattern, rounds) || contains(rule.result, rounds));
}

bool moves_a_term_last(const RuleInstance& rule) {
  const Term& before = rule.pattern;
  const Term& after = rule.result;
  const auto stands_for = [](const Term& term, const Term& variable) {
    return term.kind == Term::Kind::Variable && term.variable == variable.variable;
  };
  return applies(after, before.op) && before.operands[0].kind == Term::Kind::Variable &&
         stands_for(after.operands[0], before.operands[1]) &&
         stands_for(after.operands[1], before.operands[0]);
}

std::vector<const Term*> terms_before_rest(const Term& pattern) {
  std::vector<const Term*> terms;
  add_chain_terms(pattern.operands[0], pattern.op, terms);
  return terms;
}

}  // namespace tenet
