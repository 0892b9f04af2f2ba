#include "rules/engine/directed.h"

#include "ir/core/symbolic.h"
#include "rules/engine/matcher.h"

namespace tenet {
namespace {

/// A quick look at the root, which turns most rules and types away.
bool has_root_of(const Term& term, UOp node) {
  if (term.dtype != node.dtype()) return false;
  if (term.kind == Term::Kind::Variable) return true;
  if (term.kind == Term::Kind::Reduce) return node.op() == Op::Reshape;
  return node.op() == matched_op(term) && has_root_of(term.operands[0], node[0]);
}

/// `operand` and `cotangent` are the last two operands of a `vjp`.
UOp apply_instance(const Rule& rule, const RuleInstance& instance, UOp node, const Given& given,
                   UOp operand = {}, UOp cotangent = {}) {
  std::vector<Binding> bindings(instance.variables.size());
  SizeLists values(instance.variables.size());
  for (const int position : instance.given) {
    const Variable& variable = instance.variables[position];
    const auto number = given.numbers.find(variable.name);
    if (variable.rank_class < 0 && number == given.numbers.end()) return {};
    values[position] = variable.rank_class < 0 ? Sizes{number->second} : sizes_of(given.marks);
    bindings[position].axes = &values[position];
  }
  if (cotangent) {
    bindings[instance.pattern.operands[1].variable].node = operand;
    bindings[instance.pattern.operands[2].variable].node = cotangent;
  }
  UOp result;
  const auto build = [&](const Match& match) {
    result = build_result(match, node, given.scatter_sum);
    return static_cast<bool>(result);
  };
  Matcher().find(MatchPlan(rule, instance), node, build, bindings);
  return result;
}

}  // namespace

UOp apply_directed(const Rule& rule, UOp node, const Given& given) {
  for (const RuleInstance& instance : rule.instances()) {
    if (!has_root_of(instance.pattern, node)) continue;
    if (const UOp result = apply_instance(rule, instance, node, given)) return result;
  }
  return {};
}

UOp apply_derivative(const Rule& rule, UOp node, size_t position, UOp cotangent, const Given& given) {
  const Term& first = rule.instances()[0].pattern;
  if (first.kind != Term::Kind::Vjp || matched_op(first.operands[0]) != node.op()) return {};
  const UOp operand = node[position];
  if (node.op() == Op::Reduce) {
    node = with_kept_axes(node);
    cotangent = moved(Op::Reshape, cotangent, {node.sizes()});
  }
  for (const RuleInstance& instance : rule.instances()) {
    const std::vector<Term>& parts = instance.pattern.operands;
    if (!has_root_of(parts[0], node) || parts[0].operands.at(position).variable != parts[1].variable)
      continue;
    if (const UOp result = apply_instance(rule, instance, node, given, operand, cotangent)) return result;
  }
  return {};
}

void check_all_can_be_applied(std::span<const Rule> rules) {
  for (const Rule& rule : rules) {
    if (rule.translation() != nullptr)
      fail_at(rule.where(), "`{}` is another engine's rule, which can be proved but not applied",
              rule.name());
    const auto unfit = std::ranges::find_if(rule.instances(), &RuleInstance::is_for_proof);
    if (unfit != rule.instances().end()) {
      fail_at(rule.where(), "`{}` can be proved but not applied, since at {} it {}", rule.name(),
              unfit->types,
              unfit->effects
                  ? "may trap, be poison or be undefined"
                  : "uses a type that no machine has, or its pattern is too large or drops a variable");
    }
    if (!rule.instances()[0].is_directed) continue;
    fail_at(rule.where(), "`{}` is a directed rule, which can be proved but which the rewriter cannot apply",
            rule.name());
  }
}

UOp with_kept_axes(UOp reduce) {
  Sizes sizes = reduce[0].sizes();
  for (const int64_t axis : reduce.arg_as<ReduceArg>().axes) sizes[axis] = 1;
  return moved(Op::Reshape, reduce, {sizes});
}

Ints widened_axes(UOp expand) {
  const Sizes from = expand[0].sizes();
  Ints marks;
  for (const Size& size : expand.sizes()) marks.push_back(size == from[marks.size()] ? 0 : 1);
  return marks;
}

}  // namespace tenet
