#include "verify/prover/terms.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace tenet {
namespace {

/// As `contains`, with each `let` name replaced by its definition. That is searched only at its first
/// mention.
bool contains_through_lets(const Term& term, const RuleInstance& instance, const TermPredicate& test) {
  std::set<int> searched;
  const TermPredicate holds = [&](const Term& part) {
    if (!is_let(part, instance)) return test(part);
    return searched.insert(part.variable).second && contains(instance.definition_of(part.variable), holds);
  };
  return contains(term, holds);
}

}  // namespace

void for_each_term(const RuleInstance& instance, const TermVisitor& visit) {
  for_each_term(instance.pattern, visit);
  for_each_term(instance.result, visit);
  for (const RuleOutput& other : instance.others) for_each_term(other.pattern, visit);
  for (const Term& clause : instance.guard) for_each_term(clause, visit);
  for (const Definition& let : instance.lets) for_each_term(let.value, visit);
}

bool any_term(const RuleInstance& instance, const TermPredicate& test) {
  bool found = false;
  for_each_term(instance, [&](const Term& term) { found = found || test(term); });
  return found;
}

RuleInstance with_changed_terms(RuleInstance instance, const std::function<void(Term&)>& change) {
  change_terms(instance.pattern, change);
  change_terms(instance.result, change);
  for (RuleOutput& other : instance.others) change_terms(other.pattern, change);
  for (Term& clause : instance.guard) change_terms(clause, change);
  for (Definition& let : instance.lets) change_terms(let.value, change);
  return instance;
}

RuleInstance in_f64(RuleInstance instance) {
  for (Variable& variable : instance.variables) {
    if (is_float(variable.dtype)) variable.dtype = DType::F64;
  }
  return with_changed_terms(std::move(instance), [](Term& term) {
    if (!is_float(term.dtype)) return;
    term.dtype = DType::F64;
    if (term.kind == Term::Kind::Literal)
      term.value = Scalar::from_double(DType::F64, term.value.as_double());
  });
}

bool is_attribute(int variable, const RuleInstance& instance) {
  const auto takes_it = [&](const Term& term) {
    return term.kind == Term::Kind::Call &&
           std::ranges::any_of(std::span(term.operands).subspan(term.callee->tensors.size()),
                               [&](const Term& attribute) { return mentions(attribute, variable); });
  };
  return std::ranges::any_of(patterns_of(instance),
                             [&](const Term* pattern) { return contains(*pattern, takes_it); });
}

size_t index_count(int function, const RuleInstance& instance) {
  size_t count = 1;
  for_each_term(instance, [&](const Term& term) {
    if (term.kind == Term::Kind::At && term.variable == function) count = term.operands.size();
  });
  return count;
}

bool mentions_rank(const RuleInstance& instance) {
  return any_term(instance, [](const Term& term) { return term.kind == Term::Kind::Rank; });
}

bool may_need_many_axes(const RuleInstance& instance) {
  return !instance.is_directed && any_term(instance, [](const Term& term) {
    return term.kind == Term::Kind::Rank || term.kind == Term::Kind::Call ||
           (term.kind == Term::Kind::Dim && !term.operands.empty());
  });
}

bool has_floats(const RuleInstance& instance) {
  return any_term(instance, [](const Term& term) { return is_float(term.dtype); });
}

bool names_non_finite(const RuleInstance& instance) {
  const auto names_one = [](const Term& whole) {
    return contains(whole, [](const Term& term) {
      return term.kind == Term::Kind::Literal && is_float(term.dtype) &&
             !std::isfinite(term.value.as_double());
    });
  };
  return names_one(instance.pattern) || names_one(instance.result) ||
         std::ranges::any_of(instance.lets, names_one, &Definition::value);
}

bool is_made_of_constants(const Term& term, const RuleInstance& instance) {
  return !contains_through_lets(term, instance, [&](const Term& part) {
    if (!is_variable(part) && part.kind != Term::Kind::At)
      return part.kind == Term::Kind::Fold || (part.kind != Term::Kind::Apply && is_tensor(part, instance));
    const Variable::Kind kind = instance.variables[part.variable].kind;
    return kind != Variable::Kind::Constant && kind != Variable::Kind::PerAxis;
  });
}

bool is_tensor(const Term& term, const RuleInstance& instance) {
  if (is_variable(term)) return instance.variables[term.variable].kind == Variable::Kind::Tensor;
  if (term.kind == Term::Kind::Vjp) return term.rank_class >= 0;
  if (term.kind != Term::Kind::Apply || instance.rank_classes == 0) {
    return term.kind == Term::Kind::Move || term.kind == Term::Kind::Reduce ||
           term.kind == Term::Kind::Call || takes_axis(term.kind) || term.kind == Term::Kind::Direction;
  }
  return std::ranges::any_of(term.operands,
                             [&](const Term& operand) { return is_tensor(operand, instance); });
}

std::vector<int> extent_variables(const RuleInstance& instance) {
  std::vector<int> extents;
  for_each_term(instance.pattern, [&](const Term& term) {
    if (term.kind != Term::Kind::Fold || !is_variable(term.operands[0])) return;
    const int extent = term.operands[0].variable;
    if (is_scalar(instance.variables[extent]) && std::ranges::count(extents, extent) == 0) {
      extents.push_back(extent);
    }
  });
  return extents;
}

std::vector<int> variables_in(const Term& term, const RuleInstance& instance) {
  std::vector<int> found;
  contains_through_lets(term, instance, [&](const Term& part) {
    if (part.variable >= 0) found.push_back(part.variable);
    return false;
  });
  return found;
}

bool uses_bound(const RuleInstance& instance, Term::Kind bound, int variable) {
  return any_term(instance,
                  [&](const Term& term) { return term.kind == bound && term.variable == variable; });
}

Term literal_term(Scalar value) {
  return {.kind = Term::Kind::Literal, .dtype = value.dtype(), .value = value};
}

Term applied_term(Op op, DType result, std::vector<Term> operands) {
  const int rank_class = std::ranges::max_element(operands, {}, &Term::rank_class)->rank_class;
  return {.kind = Term::Kind::Apply,
          .dtype = result,
          .operands = std::move(operands),
          .op = op,
          .rank_class = rank_class};
}

}  // namespace tenet
