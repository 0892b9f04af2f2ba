// A loop action must leave a kernel the same effect. The Action only names the obligation, and hints at its
// proof.

#include "passes/opt/actions.h"

#include <algorithm>

#include "verify/validate/validator.h"
#include "verify/validate/values/comparer.h"
#include "verify/validate/values/kernels.h"

namespace tenet {
namespace values {
namespace {

/// A role does not change what a kernel means, but it does tell lowering what it may do.
std::optional<std::string> misused_role(UOp before, UOp after, Licences licences) {
  std::map<int64_t, Role> old_roles;
  for (const UOp range : find_all(before, Op::Range)) old_roles[range_id(range)] = range.role();
  for (const UOp node : toposort(after)) {
    bool was_ordered = false;
    for (const UOp range : node.bound_ranges()) {
      // A new loop is a piece of the one before it.
      const auto old = old_roles.find(range_id(range));
      if (old != old_roles.end()) was_ordered = old->second == Role::Ordered;
      if (was_ordered && range.role() != Role::Ordered)
        return fmt::format("the trips of r{} no longer have to stay in order", range_id(range));
      const bool splits_fold =
          node.op() == Op::Fold && range.extent() > 1 &&
          (range.role() == Role::Vector || range.role() == Role::Matrix || is_thread(range.role()));
      if (splits_fold && !is_reorderable(combiner(node.arg_as<ReduceKind>()), node.dtype(), licences))
        return fmt::format("the lanes of r{} reorder a reduction that must keep its order", range_id(range));
    }
  }
  return std::nullopt;
}

/// The stages that need not be unfolded. One that was widened must be, even if a copy of it is left.
NodeSet stages_kept(UOp before, const Action& action, UOp after) {
  NodeSet kept = staged_in_both(before, after);
  const UOps values = action.kind == Action::Kind::Stage ? stageable_values(before) : UOps();
  if (action.amount >= 0 && action.amount < std::ssize(values) && values[action.amount].op() == Op::Stage)
    kept.erase(values[action.amount][0]);
  return kept;
}

ValueRuling check_action(UOp before, const Action& action, UOp after, Licences licences) {
  const UOp written = first_argument(before);
  if (!writes_only(before, written))
    return {Ruling::unknown("the kernel writes more than its first argument")};
  if (!writes_only(after, written)) return {Ruling::refuted("it makes the kernel write another buffer")};
  if (const auto misuse = misused_role(before, after, licences)) return {Ruling::refuted(*misuse)};
  // The proof reads that buffer as it was before the kernel, and a stage is filled after some of the stores.
  const auto reads_written = [&](UOp stage) { return buffers_read(stage).contains(written); };
  if (std::ranges::any_of(find_all(after, Op::Stage), reads_written))
    return {Ruling::refuted("a stage reads the buffer that the kernel overwrites")};

  Reader reader(stages_kept(before, action, after));
  return decide(reader, [&] { return Goal{reader.read(before, 0), reader.read(after, 0)}; }, licences);
}

}  // namespace
}  // namespace values

void CompilationValidator::action_applied(UOp before, const Action& action, UOp after) {
  if (skips(Values) || !seen_actions_.emplace(before, after).second) return;
  const UOp written = values::first_argument(before);
  const std::string subject =
      fmt::format("{} in a kernel of {}", action, written ? format_as(type_of(written)) : "no result");
  values::defer(ledger_, Check::Action, subject,
                [=, this] { return values::check_action(before, action, after, licences_); });
}

}  // namespace tenet
