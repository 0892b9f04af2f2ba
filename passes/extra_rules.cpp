#include "passes/extra_rules.h"

#include <algorithm>

#include "rules/language/subterms.h"

namespace tenet {
namespace {

/// Whether it makes a loop or an index out of what has neither. Only a kernel can hold those.
bool makes_kernel_ops(const RuleInstance& instance) {
  const auto varies = [&](const Term& term) {
    if (!is_variable(term)) return false;
    const Variable::Kind kind = instance.variables[term.variable].kind;
    return kind != Variable::Kind::Constant && kind != Variable::Kind::PerAxis;
  };
  const auto has_kernel_ops = [&](const Term& whole) {
    return contains(whole, [&](const Term& term) {
      return term.kind == Term::Kind::Fold || (term.dtype == DType::Index && contains(term, varies));
    });
  };
  return !has_kernel_ops(instance.pattern) &&
         (has_kernel_ops(instance.result) ||
          std::ranges::any_of(instance.lets, has_kernel_ops, &Definition::value));
}

}  // namespace

bool runs_before_inlining(const Rule& rule) {
  return rule.output_count() > 1 || calls_named_ops(rule.instances()[0]);
}

bool belongs_in(Phase phase, const Rule& rule) {
  if (phase == Phase::Tensors && runs_before_inlining(rule)) return false;
  if (phase == Phase::NamedOps || phase == Phase::Tensors)
    return std::ranges::none_of(rule.instances(), makes_kernel_ops);
  return phase == Phase::Kernels && rule.instances()[0].rank_classes == 0;
}

}  // namespace tenet
