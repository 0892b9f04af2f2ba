// Makes the nodes that a rule's result stands for.

#include <algorithm>

#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/core/typing.h"
#include "ir/eval/arithmetic.h"
#include "rules/engine/directed.h"
#include "rules/engine/match.h"
#include "rules/engine/over_reals.h"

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

/// Whether putting `value` for `range` in `body` would bring it into a loop over a range of its own.
bool would_capture(UOp body, UOp range, UOp value) {
  UOps around;
  for (const UOp node : toposort(body, [&](UOp node) { return node.depends_on(range); }))
    std::ranges::copy(node.bound_ranges(), std::back_inserter(around));
  return !around.empty() && reach_any({&value, 1}, around);
}

/// A tensor of these sizes in which each element is its own index on the axis.
UOp places_along(Graph& graph, const Sizes& sizes, int64_t axis) {
  Sizes line(sizes.size(), 1);
  line.at(axis) = sizes.at(axis);
  return broadcast_to_sizes(moved(Op::Reshape, iota(graph, DType::I64, sizes[axis]), {line}), sizes);
}

UOp reduced_over_marks(ReduceKind kind, UOp tensor, const Ints& marks) {
  ReduceArg reduce{kind};
  for (int64_t axis = 0; axis < std::ssize(marks); ++axis) {
    if (marks[axis] != 0) reduce.axes.push_back(axis);
  }
  return with_kept_axes(tensor.graph().make(Op::Reduce, {tensor}, reduce));
}

class Builder {
 public:
  /// A directed rule's result joins a tensor program, which has `i64` for `index`. Nothing in it is folded,
  /// since a later derivative may be taken with respect to a constant.
  Builder(const Match& match, bool is_directed, const ScatterSumMaker* scatter_sum = nullptr)
      : match_(match), graph_(*match.graph), is_directed_(is_directed), scatter_sum_(scatter_sum) {}

  UOp build(const Term& term) {
    if (is_directed_ && is_let(term, *match_.rule)) return build(match_.rule->definition_of(term.variable));
    if (is_directed_ && term.dtype == DType::Index &&
        (term.operands.empty() || term.kind == Term::Kind::Dim)) {
      const std::optional<Size> number = known_size(term, match_);
      return number ? size_node(graph_, *number, DType::I64) : UOp();
    }
    switch (term.kind) {
      case Term::Kind::Literal: return graph_.constant(term.value);
      case Term::Kind::Variable: return variable(term);
      case Term::Kind::Apply: return application(term);
      case Term::Kind::Move:
      case Term::Kind::Reduce:
      case Term::Kind::Gather:
      case Term::Kind::Scatter:
      case Term::Kind::ScatterSum:
      case Term::Kind::Places: return tensor(term);
      case Term::Kind::Call: return call(term);
      case Term::Kind::At: return function_at(term);
      case Term::Kind::Fold: return build_fold(term);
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
    if (!is_directed_ && std::ranges::all_of(operands, &UOp::is_const)) {
      const UOp constant = folded(term.op, term.dtype, operands);
      return !match_.over_reals || is_faithful(term.op, operands, constant.value()) ? constant : UOp();
    }
    const DType type = is_directed_ && term.dtype == DType::Index ? DType::I64 : term.dtype;
    return graph_.make(term.op, operands, term.op == Op::Cast || term.op == Op::Bitcast ? Arg(type) : Arg());
  }

  /// The entries of a List, or the one value of any other term.
  std::optional<Sizes> entries(const Term& term) const {
    const bool is_list = term.kind == Term::Kind::List;
    Sizes list;
    for (int axis = 0; axis < (is_list ? match_.ranks[term.rank_class] : 1); ++axis) {
      std::optional<Size> entry = known_size(is_list ? term.operands[0] : term, match_, axis);
      if (!entry) return std::nullopt;
      list.push_back(std::move(*entry));
    }
    return list;
  }

  /// A form that takes lists or an axis beside its tensors.
  UOp tensor(const Term& term) {
    UOps tensors;
    SizeLists lists;
    for (const Term& operand : term.operands) {
      if (operand.kind == Term::Kind::List || &operand == &term.operands.back()) {
        std::optional<Sizes> list = entries(operand);
        if (!list) return {};
        lists.push_back(std::move(*list));
      } else if (!tensors.emplace_back(build(operand))) {
        return {};
      }
    }
    if (term.op == Op::Expand && term.operands[0].rank_class < 0)
      return broadcast_to_sizes(tensors[0], lists[0]);
    if (term.kind == Term::Kind::Move) return moved(term.op, tensors[0], std::move(lists));
    if (!all_fixed(lists.back())) return {};
    const Ints last = bounds_of(lists.back());
    switch (term.kind) {
      case Term::Kind::Reduce: return reduced_over_marks(term.reduction, tensors[0], last);
      case Term::Kind::Places: return places_along(graph_, lists[0], last[0]);
      case Term::Kind::ScatterSum:
        return scatter_sum_ != nullptr ? (*scatter_sum_)(lists[0], tensors[0], tensors[1], last[0]) : UOp();
      default: return graph_.make(matched_op(term).value(), tensors, last[0]);
    }
  }

  UOp call(const Term& term) {
    UOps tensors;
    for (const Term& operand : tensor_operands(term)) {
      if (!tensors.emplace_back(build(operand))) return {};
    }
    NamedArg arg{term.callee->name};
    for (const Term& operand : std::span(term.operands).subspan(tensors.size())) {
      const std::optional<Sizes> values = entries(operand);
      if (!values || !all_fixed(*values)) return {};
      arg.attributes.push_back(bounds_of(*values));
    }
    return graph_.make(Op::Named, tensors, std::move(arg));
  }

  UOp function_at(const Term& term) {
    const Binding& function = match_.bindings[term.variable];
    const UOp body = function.node;
    NodeMap indices;
    for (size_t position = 0; const Term& written : term.operands) {
      const int counter = function.read->operands[position++].variable;
      const std::span<const UOp> ranges = match_.bindings[counter].node.bound_ranges();
      if (std::ranges::none_of(ranges, [&](UOp range) { return body.depends_on(range); })) continue;
      if (const auto counted = counted_by(written); counted && std::ranges::equal(*counted, ranges)) continue;
      const UOp index = ranges.size() == 1 ? build(written) : UOp();
      // The body's unchecked loads are safe only within its own loop's bounds.
      if (!index || index.facts().lo < 0 || index.facts().hi >= ranges[0].extent() ||
          would_capture(body, ranges[0], index))
        return {};
      indices[ranges[0]] = index;
    }
    return indices.empty() ? body : substitute(body, indices);
  }

  UOp build_fold(const Term& term) {
    const std::optional<Scalar> extent = known_value(term.operands[0], match_);
    if (!extent || extent->as_int() < 0 || extent->as_int() > kMaxElements) return {};
    const auto steps = static_cast<int64_t>(extent->as_int());
    const UOp matched = match_.bindings[term.variable].node;
    if (matched && step_count(matched) == steps) {
      // Equal loops share their ranges, so what the rule moves into this one may hold its twin.
      const UOp reused = build_fold_over(term, matched.bound_ranges());
      if (!reused || !close_any(reused.operands(), matched.bound_ranges())) return reused;
    }
    const UOp fresh = fresh_range(graph_, steps);
    return build_fold_over(term, {&fresh, 1});
  }

  UOp build_fold_over(const Term& term, std::span<const UOp> ranges) {
    open_.push_back({term.variable, ranges});
    UOps operands;
    for (const Term& operand : std::span(term.operands).subspan(1)) operands.push_back(build(operand));
    open_.pop_back();
    if (std::ranges::count(operands, UOp()) != 0) return {};
    return fold(term.reduction, graph_.constant(identity(term.reduction, term.dtype)), operands, ranges);
  }

  const Match& match_;
  Graph& graph_;
  bool is_directed_;
  const ScatterSumMaker* scatter_sum_;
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

UOp instantiate(const Term& term, const Match& match) { return Builder(match, false).build(term); }

UOp build_result(const Match& match, UOp root, const ScatterSumMaker& scatter_sum) {
  const RuleInstance& rule = *match.rule;
  const UOp result =
      Builder(match, rule.is_directed, scatter_sum ? &scatter_sum : nullptr).build(rule.result);
  if (!result || !result.shape().empty() || root.shape().empty()) return result;
  // The derivative of a tensor op has its operand's shape.
  const bool has_own_shape = rule.pattern.kind == Term::Kind::Vjp && rule.rank_classes > 0;
  return has_own_shape ? result : broadcast_to_sizes(result, root.sizes());
}

UOp subject_for(const Term& pattern, UOp node) {
  return pattern.kind == Term::Kind::Reduce && node.op() == Op::Reduce ? with_kept_axes(node) : node;
}

UOp replacement_for(UOp node, const Match& match) {
  const UOp subject = subject_for(match.rule->pattern, node);
  try {
    const UOp result = build_result(match, subject);
    if (!result || result == subject) return {};
    if (type_of(result) != type_of(subject)) fail("it turns {} into {}", type_of(subject), type_of(result));
    return subject == node ? result : moved(Op::Reshape, result, {node.sizes()});
  } catch (const InputError&) {
    // Typing compares symbolic sizes as polynomials, so it may refuse a result that is right at each value.
    if (match.is_symbolic) return {};
    throw;
  }
}

}  // namespace tenet
