#include "verify/replay/drawing.h"

#include <algorithm>
#include <cmath>

#include "ir/arithmetic.h"
#include "ir/build.h"
#include "verify/replay/evaluation.h"
#include "verify/terms.h"

namespace tenet {
namespace {

using Kind = Variable::Kind;

/// The variables whose values or bounds the term reads, through any `let`.
std::vector<int> variables_in(const Term& term, const RuleInstance& instance) {
  std::vector<int> found;
  for_each_term(term, [&](const Term& part) {
    if (part.variable < 0) return;
    if (instance.variables[part.variable].kind != Kind::Let) return found.push_back(part.variable);
    std::ranges::copy(variables_in(instance.definition_of(part.variable), instance),
                      std::back_inserter(found));
  });
  return found;
}

bool is_proposed(int variable, const RuleInstance& instance) {
  return std::ranges::any_of(instance.proposals, [&](const Proposal& proposal) {
    return std::ranges::count(proposal.results, variable) != 0;
  });
}

/// Whether the guard, a proposer or the result asks what is known of the variable.
bool is_examined(int variable, const RuleInstance& instance) {
  const auto reads = [&](const Term& term) {
    return std::ranges::count(variables_in(term, instance), variable) != 0;
  };
  return std::ranges::any_of(instance.guard, reads) || uses_bound(instance, Term::Kind::Lo, variable) ||
         uses_bound(instance, Term::Kind::Hi, variable) ||
         std::ranges::any_of(instance.proposals,
                             [&](const Proposal& one) { return std::ranges::any_of(one.arguments, reads); });
}

Scalar converted(Scalar value, DType type) { return apply(Op::Cast, type, {&value, 1}); }

}  // namespace

std::vector<Term> drawable_clauses(const RuleInstance& instance) {
  std::vector<Term> clauses;
  std::ranges::copy_if(instance.guard, std::back_inserter(clauses), [&](const Term& clause) {
    return std::ranges::none_of(variables_in(clause, instance),
                                [&](int one) { return is_proposed(one, instance); });
  });
  return clauses;
}

bool is_decidable(const RuleInstance& instance) {
  for (int variable = 0; variable < std::ssize(instance.variables); ++variable) {
    const Kind kind = instance.variables[variable].kind;
    if (kind != Kind::Constant && kind != Kind::PerAxis && kind != Kind::Tensor &&
        is_examined(variable, instance))
      return false;
  }
  return instance.proposals.empty();
}

GuardSearch::GuardSearch(const RuleInstance& instance, bool tame_floats, uint64_t seed)
    : instance_(instance), sampler_(instance, tame_floats, seed), random_(seed) {
  for (const Term& clause : drawable_clauses(instance)) clauses_.emplace_back(instance).guard = {clause};
}

std::optional<Assignment> GuardSearch::draw(Spread spread, int false_clause) {
  constexpr int kMaxSteps = 60;
  Assignment values = sampler_.next();
  set_bounds(values, spread);
  std::vector<int> wrong = misses(values, false_clause);
  for (int step = 0; step < kMaxSteps && !wrong.empty(); ++step) {
    Assignment changed = values;
    change(changed, clauses_[wrong[random_() % wrong.size()]].guard[0]);
    set_bounds(changed, spread);
    if (std::vector<int> now = misses(changed, false_clause); now.size() <= wrong.size()) {
      values = std::move(changed);
      wrong = std::move(now);
    }
  }
  return wrong.empty() ? std::optional(values) : std::nullopt;
}

/// `lo` and `hi` become the very bounds that a Scene gives the variable.
void GuardSearch::set_bounds(Assignment& values, Spread spread) {
  for (size_t variable = 0; variable < values.variables.size(); ++variable) {
    Assigned& assigned = values.variables[variable];
    const auto& [name, kind, type, rank_class] = instance_.variables[variable];
    if (!is_scalar(instance_.variables[variable]) || is_float(type)) continue;
    const Wide value = assigned.values[0].as_int();
    const auto reach = [&] {
      return spread == Spread::Narrow && kind == Kind::Any ? static_cast<Wide>(random_() % 3) : 0;
    };
    const DType limits = type == DType::Index ? DType::I64 : type;
    assigned.lo = Scalar::from_int(type, std::max(value - reach(), min_value(limits)));
    assigned.hi = Scalar::from_int(type, std::min(value + reach(), max_value(limits)));
  }
}

std::vector<int> GuardSearch::misses(const Assignment& values, int false_clause) const {
  std::vector<int> wrong;
  for (int clause = 0; clause < std::ssize(clauses_); ++clause) {
    try {
      if (Evaluation(clauses_[clause], values).guard_holds() != (clause == false_clause)) continue;
    } catch (const OutOfReach&) {  // NOLINT(bugprone-empty-catch): a clause with no value is a miss
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): likewise
    }
    wrong.push_back(clause);
  }
  return wrong;
}

/// Solves the clause for a variable that is one side of it, or draws one of its variables afresh.
void GuardSearch::change(Assignment& values, const Term& clause) {
  if (clause.kind == Term::Kind::Apply && has_flag(clause.op, Comparison) && random_() % 2 == 0) {
    const size_t side = random_() % 2;
    const Term& unknown = clause.operands[side];
    if (clause.rank_class < 0 && is_variable(unknown) && is_scalar(instance_.variables[unknown.variable])) {
      try {
        const Scalar other = Evaluation(instance_, values).value(clause.operands[1 - side]).at(0);
        const uint64_t offset = clause.op == Op::Eq ? 0 : random_() % 3 - 1;
        values.variables[unknown.variable].values = {Scalar::from_bits(other.dtype(), other.bits() + offset)};
        return;
      } catch (const OutOfReach&) {  // NOLINT(bugprone-empty-catch): draw afresh instead
      }
    }
  }
  const std::vector<int> variables = variables_in(clause, instance_);
  const Assignment fresh = sampler_.next();
  if (variables.empty() || fresh.ranks != values.ranks) return;
  const int variable = variables[random_() % variables.size()];
  values.variables[variable] = fresh.variables[variable];
}

Scene::Scene(const RuleInstance& instance, const Assignment& values, Spread spread)
    : match_{.rule = &instance, .graph = &graph_, .ranks = {values.ranks.begin(), values.ranks.end()}},
      lists_(instance.variables.size()) {
  for (int variable = 0; variable < std::ssize(instance.variables); ++variable) {
    const Assigned& assigned = values.variables[variable];
    Binding& binding = match_.bindings.emplace_back();
    switch (instance.variables[variable].kind) {
      case Kind::Any: binding.node = scalar(variable, assigned, spread); break;
      case Kind::Constant: binding.node = graph_.constant(assigned.values[0]); break;
      case Kind::PerAxis:
        for (const Scalar value : assigned.values)
          lists_[variable].push_back(static_cast<int64_t>(value.as_int()));
        binding.axes = &lists_[variable];
        break;
      case Kind::Tensor: {
        Array array(instance.variables[variable].dtype, assigned.shape);
        for (int64_t element = 0; element < array.size(); ++element)
          array.set(element, assigned.values[element]);
        binding.node = graph_.make(Op::Data, {}, std::move(array));
        break;
      }
      default: break;
    }
  }
  bind_loops(instance.pattern, values);
}

UOp Scene::leaf(DType type, Scalar value, std::optional<Scalar> lo, std::optional<Scalar> hi) {
  VarArg var{fmt::format("v{}", point_.size()), type};
  if (lo && lo->as_int() <= INT64_MAX) var.min = static_cast<int64_t>(lo->as_int());
  if (hi && hi->as_int() <= INT64_MAX) var.max = static_cast<int64_t>(hi->as_int());
  const UOp node = graph_.make(Op::Var, {}, std::move(var));
  point_[node] = value;
  return node;
}

UOp Scene::scalar(int variable, const Assigned& assigned, Spread spread) {
  const Scalar value = assigned.values[0];
  const DType type = value.dtype();
  if (!is_examined(variable, *match_.rule)) return leaf(type, value);
  if (spread == Spread::Constant) return graph_.constant(value);
  if (is_integer(type)) return leaf(type, value, assigned.lo, assigned.hi);
  // Only integers have bounds, and only a float that was made from one is known not to be NaN.
  if (type == DType::Bool) {
    const auto number = [](std::optional<Scalar> truth) { return converted(*truth, DType::U8); };
    return cast(leaf(DType::U8, number(value), number(assigned.lo), number(assigned.hi)), type);
  }
  const Scalar whole = converted(value, DType::I32);
  return converted(whole, type) == value ? cast(leaf(DType::I32, whole, whole, whole), type)
                                         : leaf(type, value);
}

/// A counter stands for a Fold over its range, and a function for a term that differs from step to step.
void Scene::bind_loops(const Term& term, const Assignment& values) {
  Binding* binding = term.variable >= 0 ? &match_.bindings[term.variable] : nullptr;
  if (term.kind == Term::Kind::Reduction && !binding->node) {
    const std::optional<Scalar> extent = known_value(term.operands[0], match_);
    const int64_t steps =
        extent ? static_cast<int64_t>(std::clamp<Wide>(extent->as_int(), 0, kMaxElements)) : 0;
    const UOp range = graph_.make(Op::Range, {}, RangeArg{term.variable, steps});
    binding->node = fold(ReduceKind::Sum, graph_.index(0), UOps{range}, UOps{range});
  }
  if (term.kind == Term::Kind::At && !binding->is_bound()) {
    binding->counter = term.operands[0].variable;
    const UOp range = match_.bindings[binding->counter].node.bound_ranges()[0];
    const std::vector<Scalar>& drawn = values.variables[term.variable].values;
    binding->node = leaf(term.dtype, drawn[0]);
    for (int64_t step = 1; step < 4; ++step)
      binding->node = where(less(range, step), binding->node, leaf(term.dtype, drawn[step]));
  }
  for (const Term& operand : term.operands) bind_loops(operand, values);
}

UOp Scene::build(const Term& term) {
  const RuleInstance plain = with_changed_terms({.pattern = term}, [](Term& part) {
    if (part.kind != Term::Kind::Apply || !has_rest(part)) return;
    // The rest goes innermost, so that it keeps the constants of `c1 + c2 + ..r` from being folded.
    Term* first = &part.operands.front();
    while (applies(*first, part.op)) first = &first->operands.front();
    part.operands[1].kind = Term::Kind::Variable;
    if (first != &part.operands.front()) std::swap(*first, part.operands[1]);
  });
  try {
    for (const Definition& let : match_.rule->lets) {
      if (match_.rule->proposals.empty()) match_.bindings[let.variable].node = instantiate(let.value, match_);
    }
    return instantiate(plain.pattern, match_);
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace tenet
