#include "passes/control_plan.h"

#include <algorithm>
#include <set>

#include "ir/core/build.h"
#include "ir/core/calls.h"
#include "ir/core/computed_sizes.h"
#include "ir/core/control.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"

namespace tenet {
namespace {

/// Whether no piece but a loop or a branch computes it.
bool is_supplied(UOp node) { return node.op() == Op::Param || is_function_call(node); }

UOp beneath_views(UOp node) {
  while (has_flag(node.op(), View)) node = node[0];
  return node;
}

class ControlPlanner {
 public:
  explicit ControlPlanner(UOp sink) : graph_(sink.graph()) {
    ComputedSizes sizes;
    sink_ = sink.with_sources(without_lets(with_only_control_left(sink).sources(), sizes));
    for (const SizeVar& size : variables_named_in({&sink_, 1})) taken_.insert(size.name);
    // In this order, each size is computed before any node that names it.
    const UOps order = nodes_outside_callees(concatenated(sizes.needed_by(sink_.sources()), sink_.sources()));
    for (const UOp node : order) {
      if (node.op() == Op::Param) taken_.insert(node.arg_as<ParamArg>().name);
      if (is_supplied(node) ||
          std::ranges::any_of(node.sources(), [&](UOp source) { return varying_.contains(source); }))
        varying_.insert(node);
      if (node.op() == Op::Measure) taken_.insert(measured_variable(node).name);
      if (is_function_call(node)) used_results_[key_of_call(node)].push_back(node);
      if (node.op() == Op::Measure ||
          (is_function_call(node) && used_results_[key_of_call(node)].size() == 1))
        cuts_.push_back(node);
    }
  }

  ControlPlan plan() {
    // Each cut has a piece before it, and the last piece follows them all.
    given_by_.resize(cuts_.size() + 1);
    for (size_t piece = 0; piece < cuts_.size(); ++piece) {
      const UOps operands = operands_of(cuts_[piece]);
      claim(operands, piece);
      for (const UOp operand : cuts_[piece].op() == Op::Measure ? UOps() : operands) hand_on(operand);
    }
    claim(sink_.sources(), cuts_.size());

    ControlPlan made;
    for (size_t piece = 0; piece < cuts_.size(); ++piece) {
      const UOp cut = cuts_[piece];
      Names names;
      for (const UOp value : given_by_[piece]) names.push_back(name_of(value));
      UOps results = within(piece, given_by_[piece]);
      if (cut.op() == Op::Measure) {
        const auto [name, least, greatest] = measured_variable(cut);
        const UOp count = within(piece, cut.sources())[0];
        names.push_back(name);
        results.push_back(binary(Op::Min, binary(Op::Max, count, constant_like(count, least)),
                                 constant_like(count, greatest)));
      }
      if (!names.empty())
        made.pieces.push_back(
            {.sink = graph_.make(Op::Sink, results, names), .computes_size = cut.op() == Op::Measure});
      if (is_loop_call(cut)) made.pieces.push_back(loop_of(cut));
      if (cut.op() == Op::Branch)
        made.pieces.insert(made.pieces.end(), {side_of(cut, true), side_of(cut, false)});
    }
    made.pieces.push_back({sink_.with_sources(within(cuts_.size(), sink_.sources()))});
    return made;
  }

 private:
  /// Whether a later piece takes the value, where it would otherwise compute it again.
  bool is_passed(UOp node) const { return varying_.contains(node) && !has_flag(node.op(), View); }

  /// What earlier pieces must compute for a cut.
  UOps operands_of(UOp cut) const {
    if (cut.op() == Op::Measure) return {cut[0]};
    const bool is_branch = cut.op() == Op::Branch;
    UOps operands = is_branch ? UOps{BranchCall(cut.sources()).condition}
                              : concatenated(LoopCall(cut).carried, LoopCall(cut).sequences);
    for (const UOp other : is_branch ? BranchCall(cut.sources()).arguments : LoopCall(cut).invariants) {
      if (is_passed(beneath_views(other))) operands.push_back(beneath_views(other));
    }
    return operands;
  }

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

  /// The values as the piece computes them. A step or a side, which has no number, owns nothing.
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

  ControlPlan::Piece loop_of(UOp node) {
    const LoopCall call(node);
    ControlPlan::Loop loop{call.steps(), call.stops_early};
    UOps arguments;
    for (const UOp first : call.carried) {
      const std::string& own = loop.carried.emplace_back(name_of(first), fresh_name()).second;
      arguments.push_back(make_param(graph_, own, type_of(first)));
    }
    for (const UOp sequence : call.sequences) {
      const std::string& own = loop.sequences.emplace_back(name_of(sequence), fresh_name()).second;
      arguments.push_back(make_param(graph_, own, row_type(sequence)));
    }
    Names names;
    for (const UOp result : all_results(node)) {
      loop.result_types.push_back(type_of(result));
      names.push_back(name_of(result));
    }
    const UOps results =
        applied(call.function, concatenated(arguments, within(std::nullopt, call.invariants)));
    return {graph_.make(Op::Sink, results, names), std::move(loop)};
  }

  ControlPlan::Piece side_of(UOp node, bool runs_if) {
    const BranchCall call(node.sources());
    const UOps all = applied(runs_if ? call.if_true : call.if_false, within(std::nullopt, call.arguments));
    UOps results;
    Names names;
    for (const UOp used : used_results_.at(key_of_call(node))) {
      results.push_back(all[result_position(used)]);
      names.push_back(name_of(used));
    }
    return {.sink = graph_.make(Op::Sink, results, names),
            .side = ControlPlan::Side{name_of(call.condition), runs_if}};
  }

  UOp sink_;
  Graph& graph_;
  UOps cuts_;  ///< the Measures, and one result of each loop and branch, in order
  std::map<CallKey, UOps> used_results_;
  std::unordered_set<UOp> varying_;
  std::unordered_map<UOp, size_t> owners_;  ///< the first piece that computes each
  std::unordered_set<UOp> handed_on_;
  std::vector<UOps> given_by_;  ///< by piece
  std::unordered_map<UOp, std::string> names_;
  std::set<std::string> taken_;
  int64_t names_made_ = 0;
};

}  // namespace

ControlPlan plan_control(UOp sink) { return ControlPlanner(sink).plan(); }

}  // namespace tenet
