#pragma once

// Small tools over a rule's terms. The parser bounds their height, so these recurse.

#include <functional>

#include "rules/language/term_kinds.h"

namespace tenet {

using TermVisitor = std::function<void(const Term&)>;
using TermPredicate = std::function<bool(const Term&)>;

/// Of an instance, these cover the pattern, the result, the guard and each `let` once.
void for_each_term(const Term& term, const TermVisitor& visit);
void for_each_term(const RuleInstance& instance, const TermVisitor& visit);
bool any_term(const RuleInstance& instance, const TermPredicate& test);

/// `change` sees every term, after its operands.
void change_terms(Term& term, const std::function<void(Term&)>& change);
/// A copy in which it has seen all that `for_each_term` covers.
RuleInstance with_changed_terms(RuleInstance instance, const std::function<void(Term&)>& change);

/// A copy in which every float is an f64, which can stand in for the reals.
RuleInstance in_f64(RuleInstance instance);

bool has_floats(const RuleInstance& instance);

/// Whether `inf` or `nan` stands in the pattern, the result or a `let`.
bool names_non_finite(const RuleInstance& instance);

/// Tells which terms of a rule the rewriter works out when the rule fires. The rule must outlive it.
class ConstantTerms {
 public:
  explicit ConstantTerms(const RuleInstance& instance);

  /// Whether the term is made of constants alone.
  bool contains(const Term& term) const;

 private:
  const RuleInstance& instance_;
  std::vector<bool> lets_;  ///< for each definition
};

inline bool is_variable(const Term& term) {
  return term.kind == Term::Kind::Variable || term.kind == Term::Kind::Rest;
}

/// Whether the variable stands for one value.
inline bool is_scalar(const Variable& variable) {
  return variable.kind == Variable::Kind::Any || variable.kind == Variable::Kind::Constant;
}

/// Whether the term has a shape, unlike a scalar or an entry of a list.
bool is_tensor(const Term& term, const RuleInstance& instance);

/// The variables that are the extents of the pattern's reductions, each once. None is ever negative.
std::vector<int> extent_variables(const RuleInstance& instance);

/// Whether the instance mentions this bound, Lo or Hi, of the variable.
bool uses_bound(const RuleInstance& instance, Term::Kind bound, int variable);

Term literal_term(Scalar value);
Term applied_term(Op op, DType result, std::vector<Term> operands);

}  // namespace tenet
