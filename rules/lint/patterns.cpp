#include "rules/lint/patterns.h"

#include <algorithm>

namespace tenet::lint {
namespace {

/// Whether the pattern would be folded away if `variable` were a constant.
bool folds_without(const Term& pattern, int variable, const RuleInstance& instance) {
  if (pattern.kind == Term::Kind::Variable && pattern.variable == variable) return true;
  if (pattern.kind != Term::Kind::Apply) return is_constant(pattern, instance);
  return std::ranges::all_of(pattern.operands,
                             [&](const Term& operand) { return folds_without(operand, variable, instance); });
}

size_t mentions_in(const Term& term, int variable) {
  size_t count = term.variable == variable ? 1 : 0;
  for (const Term& operand : term.operands) count += mentions_in(operand, variable);
  return count;
}

}  // namespace

bool is_constant(const Term& term, const RuleInstance& instance) {
  switch (term.kind) {
    case Term::Kind::Literal:
    case Term::Kind::Lo:
    case Term::Kind::Hi: return true;
    case Term::Kind::Variable: return instance.variables[term.variable].kind == Variable::Kind::Constant;
    case Term::Kind::Apply:
      return std::ranges::all_of(term.operands,
                                 [&](const Term& operand) { return is_constant(operand, instance); });
    default: return false;
  }
}

std::vector<const Term*> matched_parts(const Term& pattern) {
  if (has_rest(pattern)) return terms_before_rest(pattern);
  std::vector<const Term*> parts;
  if (pattern.kind == Term::Kind::Move || pattern.kind == Term::Kind::Reduce ||
      pattern.kind == Term::Kind::Call) {
    for (const Term& tensor : tensor_operands(pattern)) parts.push_back(&tensor);
  } else if (pattern.kind != Term::Kind::At) {
    const size_t extents = pattern.kind == Term::Kind::Fold ? 1 : 0;
    for (const Term& operand : std::span(pattern.operands).subspan(extents)) parts.push_back(&operand);
  }
  return parts;
}

bool may_match_folded(const Term& part, const RuleInstance& instance) {
  return part.kind == Term::Kind::Apply && !has_rest(part) && !contains(part, [&](const Term& term) {
           return term.variable >= 0 && !is_constant(term, instance) &&
                  mentions_in(part, term.variable) == mentions_in(instance.pattern, term.variable);
         });
}

bool is_never_constant(int variable, const RuleInstance& instance) {
  // Wherever else the variable stands, it may be bound to a constant, and then `-x` matches a constant too.
  const auto binds_constants = [&](const auto& self, const Term& term) -> bool {
    if (term.kind == Term::Kind::Apply && folds_without(term, variable, instance)) return false;
    if (term.variable == variable || (has_rest(term) && term.operands.back().variable == variable))
      return true;
    return std::ranges::any_of(matched_parts(term), [&](const Term* part) { return self(self, *part); });
  };
  return instance.variables[variable].kind == Variable::Kind::Any && mentions(instance.pattern, variable) &&
         !binds_constants(binds_constants, instance.pattern);
}

bool same_head(const Term& a, const Term& b) {
  return a.kind == b.kind && a.dtype == b.dtype && a.op == b.op && a.reduction == b.reduction &&
         a.callee == b.callee && a.operands.size() == b.operands.size() &&
         (a.kind != Term::Kind::Literal || a.value == b.value);
}

bool same_term(const Term& a, const Term& b) {
  return same_head(a, b) && a.variable == b.variable && std::ranges::equal(a.operands, b.operands, same_term);
}

}  // namespace tenet::lint
