#include "verify/prover/accumulation.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "verify/prover/reading.h"
#include "verify/prover/terms.h"

namespace tenet {
namespace {

/// The operands that are in an accumulation by `op` if the term is.
std::span<Term> accumulated_operands(Term& term, Op op) {
  const std::span<Term> all = term.operands;
  const auto hands_on = [&](Op step) { return step == op || step == Op::Max || step == Op::Min; };
  if (term.kind == Term::Kind::Fold)
    return term.reduction != ReduceKind::Dot && hands_on(combiner(term.reduction)) ? all.last(1)
                                                                                   : all.first(0);
  if (term.kind != Term::Kind::Apply) return {};
  switch (term.op) {
    case Op::Where: return all.last(2);
    case Op::Neg:
    case Op::Cast: return all;
    case Op::Sub: return all.last(op == Op::Add ? 2 : 0);
    case Op::Fma: return all.last(op == Op::Add ? 1 : 0);
    default: return hands_on(term.op) ? all : all.first(0);
  }
}

void visit_accumulated(Term& term, Op op, const std::function<void(Term&)>& visit) {
  if (!is_float(term.dtype)) return;
  visit(term);
  for (Term& operand : accumulated_operands(term, op)) visit_accumulated(operand, op, visit);
}

Op accumulating_op(const Term& pattern) {
  return pattern.kind == Term::Kind::Fold && pattern.reduction == ReduceKind::Product ? Op::Mul : Op::Add;
}

bool is_fused(const Term& term) {
  return applies(term, Op::Fma) || (term.kind == Term::Kind::Fold && term.reduction == ReduceKind::Dot);
}

void split_fused(Term& term) {
  const std::vector<Term> parts = std::move(term.operands);
  if (term.kind == Term::Kind::Apply) {
    term = applied_term(Op::Add, term.dtype,
                        {applied_term(Op::Mul, term.dtype, {parts[0], parts[1]}), parts[2]});
  } else {
    term.reduction = ReduceKind::Sum;
    term.operands = {parts[0], applied_term(Op::Mul, term.dtype, {parts[1], parts[2]})};
  }
}

/// The variables, numbers and ops that settle how large a float is. Signs, masks and positions do not.
using Ingredients = std::multiset<std::pair<Term::Kind, double>>;

void add_ingredients(const Term& term, Ingredients& found) {
  if (!is_float(term.dtype)) return;
  if (term.kind == Term::Kind::Literal) {
    if (std::abs(term.value.as_double()) > 0) found.emplace(term.kind, std::abs(term.value.as_double()));
  } else if (term.kind != Term::Kind::Apply) {
    found.emplace(term.kind, term.variable);
  } else if (term.op != Op::Neg && term.op != Op::Where && term.op != Op::Cast) {
    found.emplace(term.kind, static_cast<int>(term.op));
  }
  for (const Term& operand : term.operands) add_ingredients(operand, found);
}

/// Of the two factors of a product, an `fma` or a `dot`.
Ingredients ingredients_of_product(const Term& term) {
  Ingredients found;
  for (const Term& factor : std::span(term.operands).subspan(term.kind == Term::Kind::Apply ? 0 : 1, 2))
    add_ingredients(factor, found);
  return found;
}

}  // namespace

void for_each_accumulated(RuleInstance& instance, const std::function<void(Term&)>& visit) {
  const Op op = accumulating_op(instance.pattern);
  visit_accumulated(instance.pattern, op, visit);
  visit_accumulated(instance.result, op, visit);
}

bool accumulates_all_it_regroups(const RuleInstance& instance) {
  const auto is_regrouped = [](const Term& term) {
    return term.kind == Term::Kind::Fold && regrouped_op(term);
  };
  int outside = 0;
  Term result = instance.result;
  for_each_term(result, [&](const Term& term) { outside += is_regrouped(term) ? 1 : 0; });
  visit_accumulated(result, accumulating_op(instance.pattern),
                    [&](const Term& term) { outside -= is_regrouped(term) ? 1 : 0; });
  return outside == 0;
}

std::optional<RuleInstance> with_accumulations_split(const RuleInstance& instance) {
  RuleInstance split = instance;
  std::set<Ingredients> products;
  visit_accumulated(split.pattern, accumulating_op(instance.pattern), [&](const Term& term) {
    if (is_fused(term) || applies(term, Op::Mul)) products.insert(ingredients_of_product(term));
  });
  bool changed = false;
  for_each_accumulated(split, [&](Term& term) {
    if (!is_fused(term) || is_made_of_constants(term, instance) ||
        !products.contains(ingredients_of_product(term)))
      return;
    split_fused(term);
    changed = true;
  });
  return changed ? std::optional(std::move(split)) : std::nullopt;
}

std::optional<RuleInstance> with_sides_split(const RuleInstance& instance) {
  bool changed = false;
  const auto split_if_fused = [&](Term& term) {
    if (!is_fused(term) || is_made_of_constants(term, instance)) return;
    split_fused(term);
    changed = true;
  };
  RuleInstance split = instance;
  change_terms(split.pattern, split_if_fused);
  change_terms(split.result, split_if_fused);
  const bool guard_uses_lets = std::ranges::any_of(instance.guard, [&](const Term& clause) {
    return contains(clause, [&](const Term& term) { return is_let(term, instance); });
  });
  if (!guard_uses_lets) {
    for (Definition& let : split.lets) change_terms(let.value, split_if_fused);
  }
  return changed ? std::optional(std::move(split)) : std::nullopt;
}

}  // namespace tenet
