#pragma once

// What a term of a rule is at its root.

#include "rules/rule.h"

namespace tenet {

inline bool applies(const Term& term, Op op) { return term.kind == Term::Kind::Apply && term.op == op; }

inline bool is_division(Op op) { return op >= Op::FloorDiv && op <= Op::TruncMod; }
inline bool is_division(const Term& term) { return term.kind == Term::Kind::Apply && is_division(term.op); }

/// Whether the term is a name that a `let` defines.
inline bool is_let(const Term& term, const RuleInstance& instance) {
  return term.variable >= 0 && instance.variables[term.variable].kind == Variable::Kind::Let;
}

}  // namespace tenet
