#include "front/transforms/control_gradient.h"

#include "front/transforms/gradient.h"
#include "ir/core/calls.h"
#include "ir/core/control.h"
#include "ir/core/traverse.h"
#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet {
namespace {

using Shares = std::vector<std::pair<UOp, UOp>>;
using Positions = std::vector<size_t>;

UOp zeros_like(UOp x) { return ops::full(x.graph(), x.sizes(), Scalar::from_int(x.dtype(), 0)); }

Positions positions_where(size_t first, size_t end, const std::function<bool(size_t)>& holds) {
  Positions positions;
  for (size_t position = first; position < end; ++position) {
    if (holds(position)) positions.push_back(position);
  }
  return positions;
}

UOps at_positions(std::span<const UOp> nodes, const Positions& positions) {
  UOps chosen;
  for (const size_t position : positions) chosen.push_back(nodes[position]);
  return chosen;
}

UOps stand_ins_like(std::span<const UOp> nodes) {
  UOps stand_ins;
  for (const UOp node : nodes) stand_ins.push_back(ops::stand_in(node.graph(), type_of(node)));
  return stand_ins;
}

UOps parameters_of(UOp call) {
  UOps stand_ins;
  for (const TensorType& type : argument_types(call)) stand_ins.push_back(ops::stand_in(call.graph(), type));
  return stand_ins;
}

UOps reversed(UOps sequences) {
  for (UOp& sequence : sequences) sequence = ops::flip(sequence, 0);
  return sequences;
}

/// Takes the same branch, to the derivative of that side.
Shares through_branch(UOp call, const UOps& cotangents, const NodePredicate& is_wanted, Observer* observer) {
  const BranchCall branch(call.sources());
  const Positions wanted =
      positions_where(0, branch.arguments.size(), [&](size_t i) { return is_wanted(branch.arguments[i]); });
  if (wanted.empty()) return {};
  const Positions given = positions_where(0, cotangents.size(), [&](size_t i) { return !!cotangents[i]; });
  const UOps parameters = parameters_of(call);
  const UOps seeds = stand_ins_like(at_positions(cotangents, given));
  const auto derivative = [&](UOp side, std::string_view name) {
    const UOps outputs = at_positions(applied(side, parameters), given);
    return ops::function_of(concatenated(parameters, seeds),
                            vjp(outputs, seeds, at_positions(parameters, wanted), observer), name);
  };
  const UOp if_true = derivative(branch.if_true, "if_true");
  const UOps results = make_branch(branch.condition, if_true, derivative(branch.if_false, "if_false"),
                                   concatenated(branch.arguments, at_positions(cotangents, given)));
  Shares shares;
  for (const size_t position : wanted)
    shares.emplace_back(branch.arguments[position], results[shares.size()]);
  return shares;
}

/// What each step of the scan is given as its carried tensors.
UOps history_of(UOp call) {
  const LoopCall loop(call);
  const UOps parameters = parameters_of(call);
  const size_t count = loop.carried.size();
  if (count == 0) return {};
  const UOps results = applied(loop.function, parameters);
  const UOp step = ops::function_of(
      parameters, concatenated(std::span(results).first(count), std::span(parameters).first(count)), "step");
  const UOps all = make_loop(Op::Scan, step, concatenated(loop.carried, {}), concatenated(loop.sequences, {}),
                             concatenated(loop.invariants, {}));
  return {all.begin() + std::ssize(loop.carried), all.end()};
}

/// Scans the rows backward. It carries the cotangents of the carried floats, and the sums of the invariants'.
Shares through_scan(UOp call, const UOps& cotangents, const NodePredicate& is_wanted, Observer* observer) {
  const LoopCall loop(call);
  const std::span<const UOp> operands = call.sources().subspan(1);
  const size_t first_row = loop.carried.size();
  const size_t first_invariant = first_row + loop.sequences.size();
  const auto is_wanted_at = [&](size_t i) { return is_wanted(operands[i]); };
  const Positions carried =
      positions_where(0, first_row, [&](size_t i) { return is_float(operands[i].dtype()); });
  const Positions rows = positions_where(first_row, first_invariant, is_wanted_at);
  const Positions invariants = positions_where(first_invariant, operands.size(), is_wanted_at);
  const Positions collected =
      positions_where(first_row, cotangents.size(), [&](size_t i) { return !!cotangents[i]; });

  const UOps parameters = parameters_of(call);
  const UOps results = applied(loop.function, parameters);
  const auto in_order = [&](std::span<const UOp> nodes) {
    return concatenated(concatenated(at_positions(nodes, carried), at_positions(nodes, invariants)),
                        at_positions(nodes, rows));
  };
  if (in_order(operands).empty()) return {};
  const UOps carried_seeds = stand_ins_like(at_positions(results, carried));
  const UOps row_seeds = stand_ins_like(at_positions(results, collected));
  const UOps totals = stand_ins_like(at_positions(parameters, invariants));
  UOps next = vjp(concatenated(at_positions(results, carried), at_positions(results, collected)),
                  concatenated(carried_seeds, row_seeds), in_order(parameters), observer);
  for (size_t i = 0; i < totals.size(); ++i) next[carried.size() + i] = totals[i] + next[carried.size() + i];
  const UOp step = ops::function_of(
      concatenated(concatenated(carried_seeds, totals), concatenated(row_seeds, parameters)), next, "step");

  UOps initial;
  for (const size_t i : carried) initial.push_back(cotangents[i] ? cotangents[i] : zeros_like(operands[i]));
  for (const size_t i : invariants) initial.push_back(zeros_like(operands[i]));
  const UOps sequences =
      concatenated(at_positions(cotangents, collected), concatenated(history_of(call), loop.sequences));
  const UOps gradients =
      make_loop(Op::Scan, step, initial, reversed(sequences), concatenated(loop.invariants, {}));
  Shares shares;
  for (const UOp operand : in_order(operands)) {
    const UOp gradient = gradients[shares.size()];
    shares.emplace_back(operand, shares.size() < initial.size() ? gradient : ops::flip(gradient, 0));
  }
  return shares;
}

}  // namespace

Shares pull_back_control(UOp call, const UOps& cotangents, const NodePredicate& is_wanted,
                         Observer* observer) {
  if (call.op() == Op::Branch) return through_branch(call, cotangents, is_wanted, observer);
  if (call.op() == Op::Scan) return through_scan(call, cotangents, is_wanted, observer);
  if (!LoopCall(call).steps())
    fail<NoDerivative>(
        "a `while` has no derivative unless something limits its steps; give it a limit, or `detach` it");
  return through_scan(ops::while_as_scan(call)[0], cotangents, is_wanted, observer);
}

}  // namespace tenet
