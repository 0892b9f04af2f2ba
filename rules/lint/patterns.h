#pragma once

// What the way in which the rewriter works implies about the terms of a rule.

#include <llvm/ADT/EnumeratedArray.h>

#include <vector>

#include "rules/language/subterms.h"

namespace tenet::lint {

template <class T>
using ByType = llvm::EnumeratedArray<std::vector<T>, DType, DType::Void>;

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
