#pragma once

// What a term of a rule is at its root.

#include <algorithm>
#include <array>

#include "ir/named/definition.h"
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

/// How a term that has an operand of a special kind is written. A Reduce has its reduction's name.
struct SpecialForm {
  Term::Kind kind;
  std::string_view name;
  std::string_view operands;
};

inline constexpr std::array kSpecialForms = {
    SpecialForm{Term::Kind::Gather, "gather", "t, positions, k"},
    SpecialForm{Term::Kind::Scatter, "scatter", "t, positions, updates, k"},
    SpecialForm{Term::Kind::ScatterSum, "scatter_sum", "[n], positions, updates, k"},
    SpecialForm{Term::Kind::Places, "places", "[n], k"},
    SpecialForm{Term::Kind::Inverse, "inverse", "p"},
    SpecialForm{Term::Kind::Stride, "stride", "t"},
    SpecialForm{Term::Kind::Rank, "rank", "t"},
    SpecialForm{Term::Kind::Vjp, "vjp", "op, operand, cotangent"}};

/// The other calls that are neither ops nor functions.
inline constexpr std::array<std::string_view, 9> kPlainForms = {
    "lo", "hi", "dim", "constant", "width", "signed", "unsigned", "freeze", "is_poison"};

inline const SpecialForm& form_of(Term::Kind kind) {
  return *std::ranges::find(kSpecialForms, kind, &SpecialForm::kind);
}

/// Whether a term of this kind is a tensor whose last operand names an axis.
constexpr bool takes_axis(Term::Kind kind) {
  using enum Term::Kind;
  return kind == Gather || kind == Scatter || kind == ScatterSum || kind == Places;
}

/// The operands of a Move, a Reduce or a Call that are tensors. They come first.
inline std::span<const Term> tensor_operands(const Term& term) {
  return std::span(term.operands).first(term.kind == Term::Kind::Call ? term.callee->tensors.size() : 1);
}

/// Whether the term reduces a tensor along some axes, or calls a named op that does.
inline bool reduces_a_tensor(const Term& term) {
  return term.kind == Term::Kind::Reduce || (term.kind == Term::Kind::Call && term.callee->reduces());
}

/// Sets the rank of each class of spatial lists from that of its tensors.
void set_spatial_ranks(const RuleInstance& instance, auto& ranks) {
  for (size_t own = 0; own < instance.spatial_of.size(); ++own) {
    if (const int whole = instance.spatial_of[own]; whole >= 0)
      ranks[own] = std::max<int>(ranks[whole] - kLeadingAxes, 0);
  }
}

/// Whether the term is a name that a `let` defines.
inline bool is_let(const Term& term, const RuleInstance& instance) {
  return term.variable >= 0 && instance.variables[term.variable].kind == Variable::Kind::Let;
}

}  // namespace tenet
