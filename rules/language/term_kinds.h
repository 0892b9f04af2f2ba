#pragma once

// What a term of a rule is at its root.

#include <algorithm>
#include <array>

#include "rules/language/rule.h"

namespace tenet {

inline bool applies(const Term& term, Op op) { return term.kind == Term::Kind::Apply && term.op == op; }

inline bool is_variable(const Term& term) {
  return term.kind == Term::Kind::Variable || term.kind == Term::Kind::Rest;
}

inline bool is_variable(const Term& term, const RuleInstance& instance, Variable::Kind kind) {
  return term.kind == Term::Kind::Variable && instance.variables[term.variable].kind == kind;
}

/// Whether the term is a sum or the like that ends in `..r`.
inline bool has_rest(const Term& term) {
  return term.kind == Term::Kind::Apply && term.operands.back().kind == Term::Kind::Rest;
}

inline bool is_division(Op op) {
  return op == Op::FloorDiv || op == Op::FloorMod || op == Op::TruncDiv || op == Op::TruncMod;
}
inline bool is_division(const Term& term) { return term.kind == Term::Kind::Apply && is_division(term.op); }

/// How a term that only a directed rule can hold is written. A Reduce has its reduction's name.
struct DirectedForm {
  Term::Kind kind;
  std::string_view name;
  std::string_view operands;
};

inline constexpr std::array kDirectedForms = {
    DirectedForm{Term::Kind::Gather, "gather", "t, positions, k"},
    DirectedForm{Term::Kind::Scatter, "scatter", "t, positions, updates, k"},
    DirectedForm{Term::Kind::ScatterSum, "scatter_sum", "[n], positions, updates, k"},
    DirectedForm{Term::Kind::Places, "places", "[n], k"},
    DirectedForm{Term::Kind::Inverse, "inverse", "p"},
    DirectedForm{Term::Kind::Stride, "stride", "t"},
    DirectedForm{Term::Kind::Rank, "rank", "t"},
    DirectedForm{Term::Kind::Vjp, "vjp", "op, operand, cotangent"}};

inline const DirectedForm& form_of(Term::Kind kind) {
  return *std::ranges::find(kDirectedForms, kind, &DirectedForm::kind);
}

/// Whether a term of this kind is a tensor whose last operand names an axis.
constexpr bool takes_axis(Term::Kind kind) {
  using enum Term::Kind;
  return kind == Gather || kind == Scatter || kind == ScatterSum || kind == Places;
}

/// Whether the term is a name that a `let` defines.
inline bool is_let(const Term& term, const RuleInstance& instance) {
  return term.variable >= 0 && instance.variables[term.variable].kind == Variable::Kind::Let;
}

}  // namespace tenet
