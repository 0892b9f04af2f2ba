#pragma once

// The conditions from which guards are built.

#include "verify/infer/examples.h"

namespace tenet::infer {

struct Condition {
  std::string text;  ///< it binds at least as tightly as `not`
  /// Greater for what is harder to read, or harder for the matcher to establish.
  int cost;
  std::set<int> variables;  ///< those on which it depends, directly or through a `let`
  bool is_constant;         ///< it speaks only of constants, so the matcher can always decide it
  std::vector<Term> terms;  ///< by instance
};

/// The conditions about the rule's variables and subterms that are valid at all of its types. None restates
/// a side of the rule, or that the sides are equal.
std::vector<Condition> conditions_for(const Rule& rule, std::span<const Boundary> boundaries);

}  // namespace tenet::infer
