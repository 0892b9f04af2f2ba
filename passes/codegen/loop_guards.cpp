#include "passes/codegen/loop_guards.h"

#include <algorithm>
#include <numeric>

#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "ir/eval/arithmetic.h"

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

/// Whether it is a LoopGuard that can fail.
bool is_worth_keeping(const LinearForm& form) {
  const auto any_reaches = [&](std::initializer_list<Op> ops) {
    return std::ranges::any_of(form.summands,
                               [&](const auto& summand) { return reaches(summand.atom, ops); });
  };
  return facts_of(form).hi >= 0 && !any_reaches({Op::Load, Op::Fold}) && any_reaches({Op::Var});
}

std::optional<LoopGuard> as_limit(UOp comparison) {
  const Op op = comparison.op();
  if ((op != Op::Lt && op != Op::Le) || comparison[0].dtype() != DType::Index) return std::nullopt;
  const std::array sides = {LinearForm::Summand{comparison[0], 1}, LinearForm::Summand{comparison[1], -1}};
  std::optional<LoopGuard> form = linear_form(sides, op == Op::Le ? -1 : 0, kMostSteps);
  return form && is_worth_keeping(*form) ? form : std::nullopt;
}

/// The same condition, with no factor common to its coefficients.
LoopGuard reduced(LoopGuard guard) {
  int64_t common = 0;
  for (const auto& summand : guard.summands) common = std::gcd(common, summand.coefficient);
  if (common <= 1) return guard;
  for (auto& summand : guard.summands) summand.coefficient /= common;
  guard.constant = static_cast<int64_t>(floor_div(Wide{guard.constant}, common));
  return guard;
}

/// Guards that hold wherever `value` is not the constant `idle`.
LoopGuards limits_apart_from(UOp value, Scalar idle) {
  LoopGuards guards;
  const UOp constant = value.graph().constant(idle);
  for (; value.op() == Op::Where && value[2] == constant; value = value[1])
    std::ranges::copy(guards_of(value[0]), std::back_inserter(guards));
  // The rules spell a choice between 1 and 0 as the condition itself.
  if (value.op() == Op::Cast) value = value[0];
  if (value.dtype() == DType::Bool && idle.bits() == 0)
    std::ranges::copy(guards_of(value), std::back_inserter(guards));
  return guards;
}

/// How far the guard is from failing with `range` at 0, which is never below 0.
UOp slack(Graph& graph, const LoopGuard& guard, UOp range = {}) {
  LinearForm rest{.constant = -guard.constant};
  for (const auto& [atom, coefficient] : guard.summands) {
    if (atom != range) rest.summands.push_back({atom, -coefficient});
  }
  const UOp room = to_node(graph, rest);
  return room.facts().lo >= 0 ? room : binary(Op::Max, room, graph.index(0));
}

/// Nothing unless it is made of constants and size variables alone.
std::optional<Size> size_of_node(UOp index) {
  std::unordered_map<UOp, Size> sizes;
  for (const UOp node : toposort(index)) {
    const Op op = node.op();
    const bool divides =
        (op == Op::FloorDiv || op == Op::FloorMod) && node[1].is_const() && node[1].facts().lo > 0;
    if (node.dtype() != DType::Index || !node.facts().fits(DType::I32)) return std::nullopt;
    if (node.is_const()) {
      sizes[node] = static_cast<int64_t>(node.value().as_int());
    } else if (const std::vector<SizeVar> own = variables_named_by(node); op == Op::Var && !own.empty()) {
      sizes[node] = Size(own[0]);
    } else if (divides || op == Op::Add || op == Op::Mul || op == Op::Max || op == Op::Min) {
      sizes[node] = size_operation(op, sizes.at(node[0]), sizes.at(node[1]));
    } else {
      return std::nullopt;
    }
  }
  return sizes.at(index);
}

/// The least of the counts and `most`.
UOp least_of(Graph& graph, const UOps& counts, int64_t most) {
  UOp least;
  for (const UOp count : counts) least = least ? binary(Op::Min, least, count) : count;
  if (!least) return graph.index(most);
  return least.facts().hi <= most ? least : binary(Op::Min, least, graph.index(most));
}

}  // namespace

LoopGuards guards_of(UOp condition) {
  LoopGuards guards;
  for (const UOp part : conjuncts(condition)) {
    if (std::optional<LoopGuard> guard = as_limit(part)) guards.push_back(std::move(*guard));
  }
  return guards;
}

LoopGuards guards_of_effect(UOp effect) {
  std::optional<LoopGuards> common;
  for (const UOp node : toposort(effect, [](UOp reached) { return reached.dtype() == DType::Void; })) {
    if (node.op() != Op::Store || node[2].facts().is_false()) continue;
    // Two stores may sit in different loops, so only the effect's own say anything about both.
    const LoopGuards own = relaxed(guards_of(node[2]), [&](UOp range) {
      return effect.depends_on(range) || std::ranges::count(effect.bound_ranges(), range) > 0;
    });
    common = common ? shared(*common, own) : own;
    if (common->empty()) break;
  }
  return common.value_or(LoopGuards());
}

LoopGuards guards_of_steps(UOp fold) {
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

LoopGuards shared(const LoopGuards& a, const LoopGuards& b) {
  LoopGuards both;
  std::ranges::copy_if(a, std::back_inserter(both),
                       [&](const LoopGuard& guard) { return implies(b, guard); });
  std::ranges::copy_if(b, std::back_inserter(both),
                       [&](const LoopGuard& guard) { return implies(a, guard) && !implies(both, guard); });
  return both;
}

bool implies(const LoopGuards& known, const LoopGuard& guard) {
  const LoopGuard wanted = reduced(guard);
  const auto is_as_strict = [&](const LoopGuard& other) {
    return other.summands == wanted.summands && other.constant >= wanted.constant;
  };
  return std::ranges::any_of(known, is_as_strict, reduced);
}

LoopGuards relaxed(const LoopGuards& guards, const NodePredicate& keeps) {
  LoopGuards result;
  for (const LoopGuard& guard : guards) {
    LoopGuard kept;
    LinearForm dropped{.constant = guard.constant};
    for (const auto& summand : guard.summands) {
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

UOp condition_of(Graph& graph, const LoopGuards& guards) {
  UOp all;
  for (const LoopGuard& guard : guards) {
    LinearForm left{.constant = guard.constant};
    LinearForm right;
    for (const auto& [atom, coefficient] : guard.summands)
      (coefficient > 0 ? left : right).summands.push_back({atom, std::abs(coefficient)});
    const UOp holds = binary(Op::Lt, to_node(graph, left), to_node(graph, right));
    all = all ? all & holds : holds;
  }
  return all;
}

UOp gate_given(UOp gate, const LoopGuards& known) {
  if (known.empty()) return gate;
  UOps parts = conjuncts(gate);
  const auto is_known = [&](UOp part) {
    const std::optional<LoopGuard> guard = as_limit(part);
    return guard && implies(known, *guard);
  };
  if (std::erase_if(parts, is_known) == 0) return gate;
  UOp rest;
  for (const UOp part : parts) rest = rest ? rest & part : part;
  return rest ? rest : gate.graph().boolean(true);
}

UOp value_given(UOp value, const LoopGuards& known) {
  while (value.op() == Op::Where) {
    const UOp rest = gate_given(value[0], known);
    if (rest == value[0]) break;
    value = rest.is_const() && rest.facts().is_true() ? value[1] : where(rest, value[1], value[2]);
  }
  return value;
}

bool ends(const LoopGuard& guard, UOp range) {
  const auto moves = [&](const auto& summand) { return summand.atom.depends_on(range); };
  const auto counts = [&](const auto& summand) { return summand.atom == range && summand.coefficient > 0; };
  return std::ranges::count_if(guard.summands, moves) == 1 && std::ranges::any_of(guard.summands, counts);
}

UOp live_trips(UOp range, const LoopGuards& guards) {
  Graph& graph = range.graph();
  UOps counts;
  for (const LoopGuard& guard : guards) {
    const int64_t step = std::ranges::find(guard.summands, range, &LinearForm::Summand::atom)->coefficient;
    const UOp room = slack(graph, guard, range);
    counts.push_back(step == 1 ? room : binary(Op::TruncDiv, room + (step - 1), graph.index(step)));
  }
  return least_of(graph, counts, range.extent());
}

std::optional<Size> live_size(UOp range, const LoopGuard& guard) {
  const auto step = std::ranges::find(guard.summands, range, &LinearForm::Summand::atom);
  if (!ends(guard, range)) return std::nullopt;
  const std::optional<Size> room = size_of_node(slack(range.graph(), guard, range));
  if (!room) return std::nullopt;
  return ceil_quotient(*room, step->coefficient);
}

UOp indicator(Graph& graph, const LoopGuards& guards) {
  UOps counts;
  for (const LoopGuard& guard : guards) counts.push_back(slack(graph, guard));
  return least_of(graph, counts, 1);
}

}  // namespace tenet
