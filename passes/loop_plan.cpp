#include "passes/loop_plan.h"

#include <algorithm>
#include <set>

#include "ir/core/build.h"
#include "ir/core/calls.h"
#include "ir/core/scan.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"

namespace tenet {
namespace {

/// Whether no piece but a loop computes it.
bool is_supplied(UOp node) { return node.op() == Op::Param || node.op() == Op::Scan; }

class LoopPlanner {
 public:
  explicit LoopPlanner(UOp sink) : sink_(with_only_loops_left(sink)), graph_(sink.graph()) {
    for (const SizeVar& size : size_variables(sink)) taken_.insert(size.name);
    std::set<CallKey> seen;
    for (const UOp node : nodes_outside_callees(sink_.sources())) {
      if (node.op() == Op::Param) taken_.insert(node.arg_as<ParamArg>().name);
      if (is_supplied(node) ||
          std::ranges::any_of(node.sources(), [&](UOp source) { return varying_.contains(source); }))
        varying_.insert(node);
      if (node.op() == Op::Scan && seen.insert(key_of_call(node)).second) scans_.push_back(node);
    }
  }

  LoopPlan plan() {
    // Each loop has a piece before it, and the last piece follows them all.
    given_by_.resize(scans_.size() + 1);
    for (size_t piece = 0; piece < scans_.size(); ++piece) {
      const Scan scan(scans_[piece]);
      UOps operands = concatenated(scan.carried, scan.sequences);
      for (UOp invariant : scan.invariants) {
        while (has_flag(invariant.op(), View)) invariant = invariant[0];
        if (is_passed(invariant)) operands.push_back(invariant);
      }
      claim(operands, piece);
      for (const UOp operand : operands) hand_on(operand);
    }
    claim(sink_.sources(), scans_.size());

    LoopPlan made;
    for (size_t piece = 0; piece < scans_.size(); ++piece) {
      Names names;
      for (const UOp value : given_by_[piece]) names.push_back(name_of(value));
      if (!names.empty())
        made.pieces.push_back({graph_.make(Op::Sink, within(piece, given_by_[piece]), names)});
      made.pieces.push_back(loop_of(scans_[piece]));
    }
    made.pieces.push_back({sink_.with_sources(within(scans_.size(), sink_.sources()))});
    return made;
  }

 private:
  /// Whether a later piece takes the value, where it would otherwise compute it again.
  bool is_passed(UOp node) const { return varying_.contains(node) && !has_flag(node.op(), View); }

  /// Gives the piece whatever it needs that no earlier one has.
  void claim(std::span<const UOp> roots, size_t piece) {
    toposort(roots, [&](UOp node) {
      if (is_supplied(node)) return false;
      if (owners_.try_emplace(node, piece).first->second == piece || !is_passed(node)) return true;
      hand_on(node);
      return false;
    });
  }

  void hand_on(UOp value) {
    if (!is_supplied(value) && handed_on_.insert(value).second) given_by_[owners_.at(value)].push_back(value);
  }

  std::string fresh_name() {
    while (!taken_.insert(fmt::format("value{}", ++names_made_)).second) {
    }
    return fmt::format("value{}", names_made_);
  }

  const std::string& name_of(UOp value) {
    if (value.op() == Op::Param) return value.arg_as<ParamArg>().name;
    if (!names_.contains(value)) names_[value] = fresh_name();
    return names_.at(value);
  }

  /// The values as the piece computes them. A loop's own piece, which has no number, owns nothing.
  UOps within(std::optional<size_t> piece, std::span<const UOp> values) {
    const auto is_input = [&](UOp node) {
      return is_supplied(node) || (is_passed(node) && owners_.at(node) != piece);
    };
    const auto local = [&](UOp node, UOp rebuilt) {
      return is_input(node) ? make_param(graph_, name_of(node), type_of(node)) : rebuilt;
    };
    const UOp all = graph_.make(Op::Sink, values, Names(values.size()));
    const UOp rebuilt = transform(
        all,
        [&](UOp node, std::span<const UOp> sources) {
          UOps parts;
          for (size_t i = 0; i < sources.size(); ++i) parts.push_back(local(node[i], sources[i]));
          return node.with_sources(parts);
        },
        [&](UOp node) { return node == all || !is_input(node); });
    return {rebuilt.sources().begin(), rebuilt.sources().end()};
  }

  LoopPlan::Piece loop_of(UOp node) {
    const Scan scan(node);
    LoopPlan::Loop loop{scan.steps()};
    UOps arguments;
    for (const UOp first : scan.carried) {
      const std::string& own = loop.carried.emplace_back(name_of(first), fresh_name()).second;
      arguments.push_back(make_param(graph_, own, type_of(first)));
    }
    for (const UOp sequence : scan.sequences) {
      const std::string& own = loop.sequences.emplace_back(name_of(sequence), fresh_name()).second;
      arguments.push_back(make_param(graph_, own, row_type(sequence)));
    }
    Names names;
    for (Ints counts = node.arg_as<Ints>(); names.size() < scan.function.sources().size();) {
      counts[0] = std::ssize(names);
      loop.result_types.push_back(scan.result_type(names.size()));
      names.push_back(name_of(graph_.make(Op::Scan, node.sources(), counts)));
    }
    const UOps results =
        applied(scan.function, concatenated(arguments, within(std::nullopt, scan.invariants)));
    return {graph_.make(Op::Sink, results, names), std::move(loop)};
  }

  UOp sink_;
  Graph& graph_;
  UOps scans_;  ///< one result of each loop, in order
  std::unordered_set<UOp> varying_;
  std::unordered_map<UOp, size_t> owners_;  ///< the first piece that computes each
  std::unordered_set<UOp> handed_on_;
  std::vector<UOps> given_by_;  ///< by piece
  std::unordered_map<UOp, std::string> names_;
  std::set<std::string> taken_;
  int64_t names_made_ = 0;
};

}  // namespace

bool has_loops(UOp sink) { return !find_all(sink, Op::Scan).empty(); }

LoopPlan plan_loops(UOp sink) { return LoopPlanner(sink).plan(); }

}  // namespace tenet
