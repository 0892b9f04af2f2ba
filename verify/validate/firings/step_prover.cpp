#include "verify/validate/firings/step_prover.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "ir/core/build.h"
#include "ir/core/traverse.h"
#include "ir/text/text.h"

namespace tenet {
namespace {

constexpr size_t kFirstOpened = 96;
constexpr size_t kMostOpened = 2'000;
/// After this many layers everything is opened at once.
constexpr int kMostLayers = 4;

bool is_elementwise(UOp node) { return has_flag(node.op(), Elementwise); }

bool is_linear(UOp node) {
  const Op op = node.op();
  return node.dtype() == DType::Index && (op == Op::Add || op == Op::Sub || op == Op::Neg || op == Op::Mul);
}

/// The nodes with these ops that only one side reaches. Users are younger than their sources, so by the time
/// that a node's turn comes, both sides have had their chance to reach it.
std::unordered_set<UOp> unshared(UOp a, UOp b, const std::bitset<kOpCount>& ops) {
  constexpr unsigned kBoth = 3;
  std::unordered_set<UOp> opened;
  std::map<UOp, unsigned> sides{{a, 1}, {b, 2}};
  while (!sides.empty() && opened.size() < kFirstOpened) {
    const auto [node, side] = *sides.rbegin();
    sides.erase(node);
    if (side == kBoth || !is_elementwise(node) || !ops[static_cast<size_t>(node.op())]) continue;
    opened.insert(node);
    for (const UOp source : node.sources()) sides[source] |= side;
  }
  return opened;
}

/// Opens the sums among the closed nodes or, if there are none, one more layer. Gives whether it opened any.
bool open_further(std::unordered_set<UOp>& opened, const UOps& closed, bool wholly) {
  const size_t before = opened.size();
  const bool has_sums = std::ranges::any_of(closed, is_linear);
  const auto wanted = [&](UOp node) {
    if (!is_elementwise(node) || opened.size() >= kMostOpened) return false;
    const bool opens = wholly || is_linear(node) || (!has_sums && std::ranges::count(closed, node) != 0);
    return opens && opened.insert(node).second;
  };
  toposort(closed, wanted);
  return opened.size() > before;
}

std::optional<int64_t> narrowed(Wide bound, Wide of_type) {
  if (bound == of_type || bound != static_cast<int64_t>(bound)) return std::nullopt;
  return static_cast<int64_t>(bound);
}

}  // namespace

UOp beneath_views(UOp node, Op op) {
  while (has_flag(node.op(), View)) node = node[0];
  return node.op() == op ? node : UOp();
}

StepProver::Abstraction StepProver::abstract(std::span<const UOp> roots, const Opened& opened, bool bounded) {
  Abstraction abstraction;
  NodeMap copies;
  const auto abstracted = [&](UOp node) {
    const auto [entry, is_new] = copies.try_emplace(node);
    if (!is_new) return entry->second;
    if (const UOp constant = beneath_views(node, Op::Const))
      return entry->second = graph_.constant(constant.value());
    const Bounds bounds = bounded ? bounds_.at(node) : Bounds();
    const VarArg stand_in{std::to_string(abstraction.closed.size()), node.dtype(), bounds.least,
                          bounds.greatest};
    abstraction.closed.push_back(node);
    return entry->second = abstraction.stand_ins.emplace_back(graph_.make(Op::Var, {}, stand_in));
  };
  UOps sources;
  for (const UOp node : toposort(roots, [&](UOp reached) { return opened.contains(reached); })) {
    sources.clear();
    for (const UOp source : node.sources()) sources.push_back(abstracted(source));
    copies.emplace(node, graph_.make(node.op(), sources, node.arg()));
  }
  for (const UOp root : roots) abstraction.roots.push_back(abstracted(root));
  return abstraction;
}

Ruling StepProver::same(UOp a, UOp b, const StepHint& hint) {
  if (a == b) return {};
  const std::array roots{a, b};
  Opened opened = unshared(a, b, hint.ops);
  bool bounded = hint.needs_bounds;
  for (int layers = 0;;) {
    Abstraction abstraction = abstract(roots, opened, false);
    if (bounded) {
      prove_bounds(abstraction.closed);
      abstraction = abstract(roots, opened, true);
    }
    const auto& answer = solver_.find_difference(abstraction.roots[0], abstraction.roots[1]);
    if (answer.is_unsat()) return {};
    if (answer.is_unknown()) return Ruling::unknown("the solver could not decide it");
    if (open_further(opened, abstraction.closed, ++layers > kMostLayers)) {
      bounded |= layers > 1;
    } else if (!std::exchange(bounded, true)) {
      continue;
    } else {
      return counterexample(abstraction, answer.model);
    }
  }
}

Ruling StepProver::counterexample(const Abstraction& abstraction, const NodeValues& model) const {
  std::vector<std::string> values;
  bool is_real = true;
  for (size_t position = 0; position < abstraction.closed.size(); ++position) {
    const UOp node = abstraction.closed[position];
    const Scalar value = model.at(abstraction.stand_ins[position]);
    // More may be true of a computed value than its stand-in says.
    is_real &= !is_elementwise(node) && (!has_flag(node.op(), View) || node.facts().contains(value));
    values.push_back(fmt::format("{} = {}", print_expression(node), value));
  }
  if (!is_real) return Ruling::unknown("it turns on more than the solver was shown");
  return Ruling::refuted(fmt::format("{} against {}{}{}", model.at(abstraction.roots[0]),
                                     model.at(abstraction.roots[1]), values.empty() ? "" : ", with ",
                                     fmt::join(values, ", ")));
}

void StepProver::prove_bounds(std::span<const UOp> nodes) {
  const auto is_new = [&](UOp node) {
    if (bounds_.contains(node)) return false;
    const bool is_computed = is_elementwise(node) || has_flag(node.op(), View);
    if (is_computed && is_integer(node.dtype())) return true;
    bounds_.emplace(node, proved_bounds(node));
    return false;
  };
  for (const UOp node : toposort(nodes, is_new)) bounds_.emplace(node, proved_bounds(node));
}

StepProver::Bounds StepProver::proved_bounds(UOp node) {
  if (!is_integer(node.dtype())) return {};
  const Facts any = Facts::of_type(node.dtype());
  const auto between = [&](Wide least, Wide greatest) {
    return least < any.lo || greatest > any.hi ? Bounds()
                                               : Bounds{narrowed(least, any.lo), narrowed(greatest, any.hi)};
  };
  if (has_flag(node.op(), View)) return bounds_.at(node[0]);
  switch (node.op()) {
    case Op::Const: return between(node.value().as_int(), node.value().as_int());
    case Op::Range: return between(0, std::max<int64_t>(node.extent() - 1, 0));
    case Op::Iota: return between(0, std::max<int64_t>(node.shape()[0] - 1, 0));
    case Op::Var: return {node.arg_as<VarArg>().min, node.arg_as<VarArg>().max};
    default: break;
  }
  if (!is_elementwise(node)) return {};
  const Bounds proposed = between(node.facts().lo, node.facts().hi);
  return proposed == Bounds() || follows_from_sources(node, proposed) ? proposed : Bounds();
}

bool StepProver::follows_from_sources(UOp node, const Bounds& bounds) {
  // Most nodes are sums and products of indices, which take their extremes at the corners.
  if (node.dtype() == DType::Index && (node.op() == Op::Add || node.op() == Op::Mul)) {
    const auto holds_at = [&](std::optional<int64_t> x, std::optional<int64_t> y) {
      if (!x || !y) return false;
      const Wide value = node.op() == Op::Add ? Wide{*x} + *y : Wide{*x} * *y;
      return (!bounds.least || *bounds.least <= value) && (!bounds.greatest || value <= *bounds.greatest);
    };
    const auto& [a, b] = std::pair(bounds_.at(node[0]), bounds_.at(node[1]));
    if (holds_at(a.least, b.least) && holds_at(a.least, b.greatest) && holds_at(a.greatest, b.least) &&
        holds_at(a.greatest, b.greatest))
      return true;
  }
  Opened opened{node};
  for (int layers = 0; layers < kMostLayers; ++layers) {
    const Abstraction abstraction = abstract({&node, 1}, opened, true);
    const UOp value = abstraction.roots[0];
    UOp inside = graph_.boolean(true);
    if (bounds.least) inside = inside & binary(Op::Le, constant_like(value, *bounds.least), value);
    if (bounds.greatest) inside = inside & binary(Op::Le, value, constant_like(value, *bounds.greatest));
    const auto& answer = solver_.find_difference(inside, graph_.boolean(true));
    if (!answer.is_sat()) return answer.is_unsat();
    // Only integers have had their sources' bounds proved.
    const size_t before = opened.size();
    for (const UOp closed : abstraction.closed) {
      if (is_elementwise(closed) && is_integer(closed.dtype())) opened.insert(closed);
    }
    if (opened.size() == before) break;
  }
  return false;
}

}  // namespace tenet
