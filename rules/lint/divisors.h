#pragma once

// The one thing that the reduction order takes from a guard: the sign of a divisor.

#include <vector>

#include "ir/analysis/facts.h"
#include "rules/language/term_kinds.h"

namespace tenet::lint {

/// What the `<` and `<=` clauses of a guard say about the integers of its rule.
class GuardBounds {
 public:
  explicit GuardBounds(const RuleInstance& instance);

  Facts of(const Term& term) const;

 private:
  std::vector<Facts> variables_;
};

}  // namespace tenet::lint
