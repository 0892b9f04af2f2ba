#pragma once

// What a term of a rule holds below its root. The parser bounds its height, so these recurse.

#include <vector>

#include "rules/language/term_kinds.h"

namespace tenet {

/// Whether `test` holds of the term or of any term within it.
bool contains(const Term& term, const auto& test) {
  if (test(term)) return true;
  for (const Term& operand : term.operands) {
    if (contains(operand, test)) return true;
  }
  return false;
}

/// `visit` sees the term, and then each term within it.
void for_each_term(const Term& term, const auto& visit) {
  visit(term);
  for (const Term& operand : term.operands) for_each_term(operand, visit);
}

/// `change` sees every term, after its operands.
void change_terms(Term& term, const auto& change) {
  for (Term& operand : term.operands) change_terms(operand, change);
  change(term);
}

inline bool mentions(const Term& term, int variable) {
  return contains(term, [&](const Term& part) { return part.variable == variable; });
}

/// Whether `test` holds within the pattern or the result of any of the rule's outputs.
bool any_side_contains(const RuleInstance& rule, const auto& test) {
  return contains(rule.pattern, test) || contains(rule.result, test) ||
         std::ranges::any_of(rule.others, [&](const RuleOutput& other) {
           return contains(other.pattern, test) || contains(other.result, test);
         });
}

inline bool calls_named_ops(const RuleInstance& rule) {
  return any_side_contains(rule, [](const Term& term) { return term.kind == Term::Kind::Call; });
}

/// Whether it reduces a tensor, by itself or within a named op.
bool reduces_tensors(const RuleInstance& rule);

/// The rule's own pattern, and then those of its other outputs.
std::vector<const Term*> patterns_of(const RuleInstance& rule);

/// Whether it is a rule for the rewriter that does either.
inline bool has_whole_ops(const RuleInstance& rule) {
  return !rule.is_directed && (calls_named_ops(rule) || reduces_tensors(rule));
}

/// Whether a rule has a sum or product of half floats. The language accumulates those in f32 and an Op::Fold
/// does not, so the rule matches nothing.
bool accumulates_halves(const RuleInstance& rule);

/// Whether a rule whose pattern ends in `..r` is `c + ..r => r + c`, for any op.
bool moves_a_term_last(const RuleInstance& rule);

/// The terms that come before the `..r` of a pattern that has one, however they are grouped.
std::vector<const Term*> terms_before_rest(const Term& pattern);

}  // namespace tenet
