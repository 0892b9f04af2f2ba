#include "tests/verify/scene.h"

#include <algorithm>

#include "ir/core/build.h"
#include "ir/eval/arithmetic.h"
#include "verify/prover/terms.h"

namespace tenet {

Scene::Scene(const RuleInstance& instance, const Assignment& values, Spread spread)
    : match_{.rule = &instance, .graph = &graph_, .ranks = {values.ranks.begin(), values.ranks.end()}},
      lists_(instance.variables.size()) {
  using Kind = Variable::Kind;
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
  if (term.kind == Term::Kind::Fold && !binding->node) {
    const std::optional<Scalar> extent = known_value(term.operands[0], match_);
    const int64_t steps =
        extent ? static_cast<int64_t>(std::clamp<Wide>(extent->as_int(), 0, kMaxElements)) : 0;
    const UOp range = graph_.make(Op::Range, {}, RangeArg{term.variable, steps});
    binding->node = fold(ReduceKind::Sum, graph_.index(0), UOps{range}, UOps{range});
  }
  if (term.kind == Term::Kind::At && !binding->is_bound()) {
    binding->read = &term;
    const UOp range = match_.bindings[term.operands[0].variable].node.bound_ranges()[0];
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
