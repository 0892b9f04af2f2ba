#pragma once

// What the way in which the rewriter works implies about the terms of a rule.

#include <vector>

#include "rules/term_kinds.h"

namespace tenet::lint {

/// Whether the term is a sum or the like that ends in `..r`.
inline bool has_rest(const Term& term) {
  return term.kind == Term::Kind::Apply && term.operands.back().kind == Term::Kind::Rest;
}

/// Whether `test` holds of the term or of any term within it.
bool contains(const Term& term, const auto& test) {
  if (test(term)) return true;
  for (const Term& operand : term.operands) {
    if (contains(operand, test)) return true;
  }
  return false;
}

inline bool mentions(const Term& term, int variable) {
  return contains(term, [&](const Term& part) { return part.variable == variable; });
}

/// Whether the pattern can match one node in more than one way.
inline bool commutes(const Term& pattern) {
  return contains(pattern, [](const Term& part) {
    return part.kind == Term::Kind::Apply && has_flag(part.op, Commutative);
  });
}

/// Whether the term is one constant once it is folded.
bool is_constant(const Term& term, const RuleInstance& instance);

/// The parts of a pattern that each match a node: its operands, or the terms that come before its `..r`.
std::vector<const Term*> matched_parts(const Term& pattern);

/// Whether an op of the pattern may match a constant, as the `-x` of `x + -x` does if `x` is one.
bool may_match_folded(const Term& part, const RuleInstance& instance);

/// Whether the variable cannot match a constant, because the op above it would then have been folded.
bool is_never_constant(int variable, const RuleInstance& instance);

/// Whether two terms are alike at the root, whatever their operands and variables.
bool same_head(const Term& a, const Term& b);

/// Whether two terms of one rule are written alike.
bool same_term(const Term& a, const Term& b);

}  // namespace tenet::lint
