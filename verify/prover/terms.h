#pragma once

// Small tools over a rule's terms. The parser bounds their height, so these recurse.

#include <functional>

#include "rules/language/subterms.h"

namespace tenet {

using TermVisitor = std::function<void(const Term&)>;
using TermPredicate = std::function<bool(const Term&)>;

/// These cover every pattern, the instance's own result, the guard and each `let` once.
void for_each_term(const RuleInstance& instance, const TermVisitor& visit);
bool any_term(const RuleInstance& instance, const TermPredicate& test);

/// A copy in which `change_terms` has been through all that `for_each_term` covers.
RuleInstance with_changed_terms(RuleInstance instance, const std::function<void(Term&)>& change);

/// A copy in which every float is an f64, which can stand in for the reals.
RuleInstance in_f64(RuleInstance instance);

/// Whether the pattern gives the variable to a named op as a list or a number.
bool is_attribute(int variable, const RuleInstance& instance);

/// How many indices a Function takes.
size_t index_count(int function, const RuleInstance& instance);

bool mentions_rank(const RuleInstance& instance);
/// Whether the rule can ask for a rank, or for an axis by its number.
bool may_need_many_axes(const RuleInstance& instance);
bool has_floats(const RuleInstance& instance);

/// Whether `inf` or `nan` stands in the pattern, the result or a `let`.
bool names_non_finite(const RuleInstance& instance);

/// Whether the term is made of constants alone, so that the rewriter works it out when the rule fires.
bool is_made_of_constants(const Term& term, const RuleInstance& instance);

/// Whether the variable stands for one value.
inline bool is_scalar(const Variable& variable) {
  return variable.kind == Variable::Kind::Any || variable.kind == Variable::Kind::Constant;
}

/// Whether it has neither tensors nor reductions.
inline bool is_plain_scalar(const RuleInstance& instance) {
  return instance.rank_classes == 0 &&
         std::ranges::count(instance.variables, Variable::Kind::Counter, &Variable::kind) == 0;
}

inline bool is_variable_shift(const Term& term) {
  return (applies(term, Op::Shl) || applies(term, Op::Shr)) && term.operands[1].kind != Term::Kind::Literal;
}

/// Whether the term has a shape, unlike a scalar or an entry of a list.
bool is_tensor(const Term& term, const RuleInstance& instance);

/// The variables that are the extents of the pattern's reductions, each once. None is ever negative.
std::vector<int> extent_variables(const RuleInstance& instance);

/// The variables whose values or bounds the term reads, once for each mention. A `let` is followed only once.
std::vector<int> variables_in(const Term& term, const RuleInstance& instance);

/// Whether the instance mentions this bound, Lo or Hi, of the variable.
bool uses_bound(const RuleInstance& instance, Term::Kind bound, int variable);

Term literal_term(Scalar value);
Term applied_term(Op op, DType result, std::vector<Term> operands);

}  // namespace tenet
