#pragma once

// What a term of a rule holds below its root.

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

inline bool mentions(const Term& term, int variable) {
  return contains(term, [&](const Term& part) { return part.variable == variable; });
}

/// The terms that come before the `..r` of a pattern that has one, however they are grouped.
std::vector<const Term*> terms_before_rest(const Term& pattern);

}  // namespace tenet
