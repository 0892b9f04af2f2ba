#include "fuzz/judge/error_bounds.h"

#include <algorithm>

#include "fuzz/generate/values.h"
#include "fuzz/judge/enclosure.h"
#include "ir/core/calls.h"
#include "ir/core/places.h"
#include "ir/core/traverse.h"
#include "ir/eval/evaluator.h"
#include "ir/program/specialize.h"

namespace tenet::fuzz {
namespace bounds {
namespace {

constexpr std::array kParts = {&Enclosure::low,           &Enclosure::high,
                               &Enclosure::is_fractional, &Enclosure::has_overflowed,
                               &Enclosure::magnitude,     &Enclosure::reach};

bool takes_positions(Op op) { return op == Op::Gather || op == Op::Scatter || op == Op::Put; }

/// Whether a rule that matches a reduction can change how this node within it is rounded.
bool is_accumulated(UOp node) {
  constexpr std::array kOps = {Op::Add, Op::Sub, Op::Neg,   Op::Mul,  Op::Fma,
                               Op::Max, Op::Min, Op::Where, Op::Cast, Op::Reduce};
  return is_float(node.dtype()) &&
         (is_movement(node) || takes_positions(node.op()) || std::ranges::count(kOps, node.op()) != 0);
}

class Analyser {
 public:
  Analyser(UOp sink, BoundOptions options) : options_(std::move(options)) {
    for (const UOp node : toposort(sink.sources())) {
      const Allowance allowance{options_.standard, options_.most_roundings, regrouped_error(node)};
      known_[node] = analysed(node, known_, allowance);
      if (options_.standard != Standard::RegroupedTerms) continue;
      const Allowance regrouping{Standard::Fast, allowance.most_roundings, allowance.regrouped_error};
      as_terms_[node] = is_accumulated(node) ? analysed(node, as_terms_, regrouping) : known_[node];
      if (node.op() == Op::Reduce) known_[node] = as_terms_[node];
    }
  }

  const Enclosure& of(UOp node) const { return known_.at(node); }

 private:
  static Enclosure analysed(UOp node, const Enclosures& known, const Allowance& allowance) {
    if (allowance.standard == Standard::Exact) return between(node, node);
    if (node.sources().empty()) return leaf(node, allowance);
    if (is_movement(node) || takes_positions(node.op())) return moved(node, known);
    return node.op() == Op::Reduce ? of_reduction(node, known, allowance)
                                   : of_elementwise(node, known, allowance);
  }

  /// That of the ops behind the node, as far back as a cast or a function. A shared one counts at each use,
  /// up to the error of all the ops so far.
  double regrouped_error(UOp node) {
    const Op op = node.op();
    const DType type = node.dtype();
    if (!is_float(type) || op == Op::Cast || op == Op::Sqrt || has_flag(op, Transcendental)) return 0;
    double error = 0;
    if (op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Div || op == Op::Fma)
      error = rounding_of(type);
    if (op == Op::Reduce && node.arg_as<ReduceArg>().kind == ReduceKind::Sum) {
      const double steps = std::min(term_count(node), static_cast<double>(options_.most_roundings));
      error = steps * rounding_of(is_half(type) ? DType::F32 : type);
    }
    all_errors_ += error;
    for (const UOp source : node.sources()) error += errors_[source];
    return errors_[node] = std::min(error, all_errors_);
  }

  static Enclosure leaf(UOp node, const Allowance& allowance) {
    if (allowance.standard != Standard::Foreign || !is_float(node.dtype())) return between(node, node);
    const UOp is_subnormal = is_below(size_of(node), number(node, allowance.least(node.dtype())));
    const UOp flushed = where(is_subnormal, times(node, 0), node);
    return between(smaller(node, flushed), larger(node, flushed));
  }

  static Enclosure moved(UOp node, const Enclosures& known) {
    Enclosure made;
    for (const auto part : kParts) {
      UOps sources;
      for (const UOp source : node.sources())
        sources.push_back(sources.size() == 1 ? known.at(source).low
                                              : broadcast_to(known.at(source).*part, source.shape()));
      made.*part = node.with_sources(sources);
    }
    if (is_movement(node) || known.at(node[1]).is_exact()) return made;
    UOp is_placed = is_point(known.at(node[1]));
    // An update that may land anywhere may spoil any element.
    if (node.op() != Op::Gather)
      is_placed =
          node.graph().make(Op::Reduce, {is_placed}, ReduceArg{ReduceKind::Minimum, all_axes(is_placed)});
    const Enclosure ends = only_if(is_placed, made.low, made.high);
    made.low = ends.low;
    made.high = ends.high;
    return made;
  }

  BoundOptions options_;
  Enclosures known_;
  /// What a node may stand for within a reduction. Its other uses get `known_`.
  Enclosures as_terms_;
  std::unordered_map<UOp, double> errors_;
  double all_errors_ = 0;
};

}  // namespace
}  // namespace bounds

std::vector<ErrorBound> error_bounds(UOp sink, const Inputs& inputs, const BoundOptions& options) {
  Graph graph;
  // A size may give a loop its length, and a step may compute a size of its own.
  const UOp fixed = at_computed_sizes(specialize(graph, sink, bind_sizes(sink, inputs)), inputs);
  const UOp program = without_annotations(at_computed_sizes(with_calls_inlined(fixed), inputs));
  const bounds::Analyser analyser(program, options);
  UOps ends;
  for (const UOp result : program.sources())
    ends.insert(ends.end(), {analyser.of(result).low, analyser.of(result).high});
  const std::vector<Array> values = evaluate(graph.make(Op::Sink, ends, Names(ends.size())), inputs,
                                             {.cancellation = options.cancellation});
  std::vector<ErrorBound> found;
  for (size_t i = 0; i < values.size(); i += 2) found.push_back({values[i], values[i + 1]});
  return found;
}

}  // namespace tenet::fuzz
