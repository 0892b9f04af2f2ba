// Makes the nodes that a rule's result stands for.

#include <algorithm>

#include "ir/arithmetic.h"
#include "ir/build.h"
#include "ir/traverse.h"
#include "rules/match.h"
#include "rules/over_reals.h"

namespace tenet {
namespace {

/// A Range that differs from every other in the graph.
UOp fresh_range(Graph& graph, int64_t extent) {
  const size_t known = graph.size();
  for (auto id = static_cast<int64_t>(known);; ++id) {
    const UOp range = graph.make(Op::Range, {}, RangeArg{id, extent});
    if (graph.size() > known) return range;
  }
}

/// Whether the nodes use any of the ranges, freely or in a loop of their own.
bool reach_any(std::span<const UOp> nodes, std::span<const UOp> ranges) {
  const UOps reached = toposort(nodes);
  return std::ranges::find_first_of(reached, ranges) != reached.end();
}

/// Whether a loop within the nodes closes any of the ranges.
bool close_any(std::span<const UOp> nodes, std::span<const UOp> ranges) {
  return std::ranges::any_of(toposort(nodes), [&](UOp node) {
    return std::ranges::find_first_of(node.bound_ranges(), ranges) != node.bound_ranges().end();
  });
}

/// `body` with `value` for `range`, or null if that would bring `value` into a loop over a range of its own.
UOp body_at(UOp body, UOp range, UOp value) {
  UOps around;
  for (const UOp node : toposort(body, [&](UOp node) { return node.depends_on(range); }))
    std::ranges::copy(node.bound_ranges(), std::back_inserter(around));
  if (!around.empty() && reach_any({&value, 1}, around)) return {};
  return substitute(body, {{range, value}});
}

class Builder {
 public:
  explicit Builder(const Match& match) : match_(match), graph_(*match.graph) {}

  UOp build(const Term& term) {
    switch (term.kind) {
      case Term::Kind::Literal: return graph_.constant(term.value);
      case Term::Kind::Variable: return variable(term);
      case Term::Kind::Apply: return application(term);
      case Term::Kind::Move: return movement(term);
      case Term::Kind::At: return function_at(term);
      case Term::Kind::Reduction: return reduction(term);
      default: {
        const std::optional<Scalar> value = known_value(term, match_);
        return value ? graph_.constant(*value) : UOp();
      }
    }
  }

 private:
  /// A reduction of the result that is being built.
  struct OpenLoop {
    int counter;
    std::span<const UOp> ranges;
  };

  /// The ranges that the term counts, if it is a counter.
  std::optional<std::span<const UOp>> counted_by(const Term& term) const {
    const auto loop = std::ranges::find(open_, term.variable, &OpenLoop::counter);
    return term.kind == Term::Kind::Variable && loop != open_.end() ? std::optional(loop->ranges)
                                                                    : std::nullopt;
  }

  UOp variable(const Term& term) const {
    const auto ranges = counted_by(term);
    if (!ranges) return match_.bindings[term.variable].to_node();
    return ranges->empty() ? graph_.index(0) : ranges->size() == 1 ? ranges->front() : UOp();
  }

  UOp application(const Term& term) {
    std::array<UOp, 3> built;
    const std::span operands = std::span(built).first(term.operands.size());
    for (size_t position = 0; position < operands.size(); ++position) {
      operands[position] = build(term.operands[position]);
      if (!operands[position]) return {};
    }
    // A broadcast constant may be a tensor, whose shape the rest of the result relies on.
    if (std::ranges::all_of(operands, &UOp::is_const)) {
      const UOp constant = folded(term.op, term.dtype, operands);
      return !match_.over_reals || is_faithful(term.op, operands, constant.value()) ? constant : UOp();
    }
    return graph_.make(term.op, operands,
                       term.op == Op::Cast || term.op == Op::Bitcast ? Arg(term.dtype) : Arg());
  }

  UOp movement(const Term& term) {
    const UOp tensor = build(term.operands[0]);
    if (!tensor) return {};
    std::array<Ints, 2> lists;
    for (size_t list = 0; list + 1 < term.operands.size(); ++list) {
      for (int axis = 0; axis < match_.ranks[term.rank_class]; ++axis) {
        const std::optional<Scalar> entry = known_value(term.operands[list + 1].operands[0], match_, axis);
        if (!entry) return {};
        lists[list].push_back(static_cast<int64_t>(entry->as_int()));
      }
    }
    if (term.op == Op::Pad) return graph_.make(term.op, {tensor}, PadArg{lists[0], lists[1]});
    if (term.op == Op::Shrink) return graph_.make(term.op, {tensor}, ShrinkArg{lists[0], lists[1]});
    return graph_.make(term.op, {tensor}, lists[0]);
  }

  UOp function_at(const Term& term) {
    const Binding& function = match_.bindings[term.variable];
    const UOp body = function.node;
    const std::span<const UOp> ranges = match_.bindings[function.counter].node.bound_ranges();
    if (std::ranges::none_of(ranges, [&](UOp range) { return body.depends_on(range); })) return body;
    if (const auto counted = counted_by(term.operands[0]); counted && std::ranges::equal(*counted, ranges))
      return body;
    const UOp index = ranges.size() == 1 ? build(term.operands[0]) : UOp();
    // The body's unchecked loads are safe only within its own loop's bounds.
    if (!index || index.facts().lo < 0 || index.facts().hi >= ranges[0].extent()) return {};
    return body_at(body, ranges[0], index);
  }

  UOp reduction(const Term& term) {
    const std::optional<Scalar> extent = known_value(term.operands[0], match_);
    if (!extent || extent->as_int() < 0 || extent->as_int() > kMaxElements) return {};
    const auto steps = static_cast<int64_t>(extent->as_int());
    const UOp matched = match_.bindings[term.variable].node;
    if (matched && step_count(matched) == steps) {
      // Equal loops share their ranges, so what the rule moves into this one may hold its twin.
      const UOp reused = reduction_over(term, matched.bound_ranges());
      if (!reused || !close_any(reused.operands(), matched.bound_ranges())) return reused;
    }
    const UOp fresh = fresh_range(graph_, steps);
    return reduction_over(term, {&fresh, 1});
  }

  UOp reduction_over(const Term& term, std::span<const UOp> ranges) {
    open_.push_back({term.variable, ranges});
    UOps operands;
    for (const Term& operand : std::span(term.operands).subspan(1)) operands.push_back(build(operand));
    open_.pop_back();
    if (std::ranges::count(operands, UOp()) != 0) return {};
    return fold(term.reduction, graph_.constant(identity(term.reduction, term.dtype)), operands, ranges);
  }

  const Match& match_;
  Graph& graph_;
  std::vector<OpenLoop> open_;
};

}  // namespace

UOp folded(Op op, DType result, std::span<const UOp> operands) {
  std::array<Scalar, 3> values;
  for (size_t position = 0; position < operands.size(); ++position) {
    const UOp constant = constant_behind(operands[position]);
    if (!constant) return {};
    values[position] = constant.value();
  }
  return operands[0].graph().constant(apply(op, result, std::span(values).first(operands.size())));
}

std::optional<int64_t> step_count(UOp fold) {
  Wide count = 1;
  for (const UOp range : fold.bound_ranges())
    count = std::min<Wide>(count * range.extent(), kMaxElements + 1);
  return count > kMaxElements ? std::nullopt : std::optional(static_cast<int64_t>(count));
}

UOp instantiate(const Term& term, const Match& match) { return Builder(match).build(term); }

}  // namespace tenet
