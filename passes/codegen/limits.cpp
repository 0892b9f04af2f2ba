#include "passes/codegen/limits.h"

#include <algorithm>

#include "ir/arithmetic.h"
#include "ir/build.h"

namespace tenet {
namespace {

constexpr size_t kMostSteps = 1000;

UOps conjuncts(UOp condition) {
  const auto is_and = [](UOp node) { return node.op() == Op::And && node.dtype() == DType::Bool; };
  if (!is_and(condition)) return {condition};
  UOps parts;
  for (const UOp node : toposort(condition, is_and)) {
    for (const UOp source : node.sources()) {
      if (!is_and(source) && std::ranges::count(parts, source) == 0) parts.push_back(source);
    }
  }
  return parts;
}

bool reaches(UOp root, std::initializer_list<Op> ops) {
  bool found = false;
  toposort(root, [&](UOp node) { return !(found = found || std::ranges::count(ops, node.op()) > 0); });
  return found;
}

/// Whether it is a Limit that can fail.
bool is_worth_keeping(const LinearForm& form) {
  const auto any_reaches = [&](std::initializer_list<Op> ops) {
    return std::ranges::any_of(form.summands,
                               [&](const auto& summand) { return reaches(summand.atom, ops); });
  };
  return facts_of(form).hi >= 0 && !any_reaches({Op::Load, Op::Fold}) && any_reaches({Op::Var});
}

std::optional<Limit> as_limit(UOp comparison) {
  const Op op = comparison.op();
  if ((op != Op::Lt && op != Op::Le) || comparison[0].dtype() != DType::Index) return std::nullopt;
  const std::array sides = {LinearForm::Summand{comparison[0], 1}, LinearForm::Summand{comparison[1], -1}};
  std::optional<Limit> form = linear_form(sides, op == Op::Le ? -1 : 0, kMostSteps);
  return form && is_worth_keeping(*form) ? form : std::nullopt;
}

/// Limits that hold wherever `value` is not the constant `idle`.
Limits limits_apart_from(UOp value, Scalar idle) {
  Limits limits;
  const UOp constant = value.graph().constant(idle);
  for (; value.op() == Op::Where && value[2] == constant; value = value[1])
    std::ranges::copy(limits_of(value[0]), std::back_inserter(limits));
  // The rules spell a choice between 1 and 0 as the condition itself.
  if (value.op() == Op::Cast) value = value[0];
  if (value.dtype() == DType::Bool && idle.bits() == 0)
    std::ranges::copy(limits_of(value), std::back_inserter(limits));
  return limits;
}

/// How far the limit is from failing with `range` at 0, which is never below 0.
UOp slack(Graph& graph, const Limit& limit, UOp range = {}) {
  LinearForm rest{.constant = -limit.constant};
  for (const auto& [atom, coefficient] : limit.summands) {
    if (atom != range) rest.summands.push_back({atom, -coefficient});
  }
  const UOp room = to_node(graph, rest);
  return room.facts().lo >= 0 ? room : binary(Op::Max, room, graph.index(0));
}

/// The least of the counts and `most`.
UOp least_of(Graph& graph, const UOps& counts, int64_t most) {
  UOp least;
  for (const UOp count : counts) least = least ? binary(Op::Min, least, count) : count;
  if (!least) return graph.index(most);
  return least.facts().hi <= most ? least : binary(Op::Min, least, graph.index(most));
}

}  // namespace

Limits limits_of(UOp condition) {
  Limits limits;
  for (const UOp part : conjuncts(condition)) {
    if (std::optional<Limit> limit = as_limit(part)) limits.push_back(std::move(*limit));
  }
  return limits;
}

Limits limits_of_effect(UOp effect) {
  std::optional<Limits> common;
  for (const UOp node : toposort(effect, [](UOp reached) { return reached.dtype() == DType::Void; })) {
    if (node.op() != Op::Store || node[2].facts().is_false()) continue;
    // Two stores may sit in different loops, so only the effect's own say anything about both.
    const Limits own = relaxed(limits_of(node[2]), [&](UOp range) {
      return effect.depends_on(range) || std::ranges::count(effect.bound_ranges(), range) > 0;
    });
    common = common ? shared(*common, own) : own;
    if (common->empty()) break;
  }
  return common.value_or(Limits());
}

Limits limits_of_steps(UOp fold) {
  const auto kind = fold.arg_as<ReduceKind>();
  const std::optional<Scalar> neutral = neutral_element(combiner(kind), fold.dtype());
  if (!neutral) return {};
  if (kind != ReduceKind::Dot) return limits_apart_from(fold[1], *neutral);
  // The product of a dot's idle operands is -0.
  const Scalar zero = Scalar::from_int(fold.dtype(), 0);
  const bool first_has_sign = !limits_apart_from(fold[1], *neutral).empty();
  return shared(limits_apart_from(fold[1], first_has_sign ? *neutral : zero),
                limits_apart_from(fold[2], first_has_sign ? zero : *neutral));
}

Limits shared(const Limits& a, const Limits& b) {
  Limits both;
  std::ranges::copy_if(a, std::back_inserter(both), [&](const Limit& limit) { return implies(b, limit); });
  std::ranges::copy_if(b, std::back_inserter(both),
                       [&](const Limit& limit) { return implies(a, limit) && !implies(both, limit); });
  return both;
}

bool implies(const Limits& known, const Limit& limit) {
  return std::ranges::any_of(known, [&](const Limit& other) {
    return other.summands == limit.summands && other.constant >= limit.constant;
  });
}

Limits relaxed(const Limits& limits, const NodePredicate& keeps) {
  Limits result;
  for (const Limit& limit : limits) {
    Limit kept;
    LinearForm dropped{.constant = limit.constant};
    for (const auto& summand : limit.summands) {
      const bool stays =
          summand.atom.shape().empty() && std::ranges::all_of(summand.atom.free_ranges(), keeps);
      (stays ? kept : dropped).summands.push_back(summand);
    }
    const Wide least = facts_of(dropped).lo;
    if (least < -kMaxElements || least > kMaxElements) continue;
    kept.constant = static_cast<int64_t>(least);
    if (is_worth_keeping(kept) && !implies(result, kept)) result.push_back(std::move(kept));
  }
  return result;
}

UOp condition_of(Graph& graph, const Limits& limits) {
  UOp all;
  for (const Limit& limit : limits) {
    LinearForm left{.constant = limit.constant};
    LinearForm right;
    for (const auto& [atom, coefficient] : limit.summands)
      (coefficient > 0 ? left : right).summands.push_back({atom, std::abs(coefficient)});
    const UOp holds = binary(Op::Lt, to_node(graph, left), to_node(graph, right));
    all = all ? all & holds : holds;
  }
  return all;
}

UOp gate_given(UOp gate, const Limits& known) {
  if (known.empty()) return gate;
  UOps parts = conjuncts(gate);
  const auto is_known = [&](UOp part) {
    const std::optional<Limit> limit = as_limit(part);
    return limit && implies(known, *limit);
  };
  if (std::erase_if(parts, is_known) == 0) return gate;
  UOp rest;
  for (const UOp part : parts) rest = rest ? rest & part : part;
  return rest ? rest : gate.graph().boolean(true);
}

UOp value_given(UOp value, const Limits& known) {
  while (value.op() == Op::Where) {
    const UOp rest = gate_given(value[0], known);
    if (rest == value[0]) break;
    value = rest.is_const() && rest.facts().is_true() ? value[1] : where(rest, value[1], value[2]);
  }
  return value;
}

bool ends(const Limit& limit, UOp range) {
  const auto moves = [&](const auto& summand) { return summand.atom.depends_on(range); };
  const auto counts = [&](const auto& summand) { return summand.atom == range && summand.coefficient > 0; };
  return std::ranges::count_if(limit.summands, moves) == 1 && std::ranges::any_of(limit.summands, counts);
}

UOp live_trips(UOp range, const Limits& limits) {
  Graph& graph = range.graph();
  UOps counts;
  for (const Limit& limit : limits) {
    const int64_t step = std::ranges::find(limit.summands, range, &LinearForm::Summand::atom)->coefficient;
    const UOp room = slack(graph, limit, range);
    counts.push_back(step == 1 ? room : binary(Op::TruncDiv, room + (step - 1), graph.index(step)));
  }
  return least_of(graph, counts, range.extent());
}

UOp indicator(Graph& graph, const Limits& limits) {
  UOps counts;
  for (const Limit& limit : limits) counts.push_back(slack(graph, limit));
  return least_of(graph, counts, 1);
}

}  // namespace tenet
