// Chooses the vector loop of each nest and fold in a kernel that is not a contraction.

#include <algorithm>
#include <bit>

#include "ir/core/build.h"
#include "ir/core/traverse.h"
#include "ir/eval/arithmetic.h"
#include "passes/accesses.h"
#include "passes/kernel.h"
#include "passes/opt/heuristics/heuristics.h"
#include "passes/opt/heuristics/lane_costs.h"

namespace tenet {
namespace {

using Kind = Action::Kind;

/// Lays out, at compile time, the constants that the vector loop (the last of `order`) would gather.
void pack_strided_constants(Tuning& tuning, const Ints& order, const LaneCosts& costs) {
  KernelEditor& editor = tuning.editor;
  const UOp lane = editor.range(order.back());
  for (const UOp access : own_accesses(editor.binder(order.back()))) {
    if (!reads_constant(access, tuning.constant) || !costs.is_strided(access, lane)) continue;
    const bool repeats = trip_count(access.free_ranges()) >
                         2 * static_cast<double>(element_count(access[0].shape()) + costs.lanes());
    if (repeats || tuning.constant[0] || !find_all(access, Op::Load).empty()) continue;
    UOps ranges(access.free_ranges().begin(), access.free_ranges().end());
    std::ranges::stable_partition(ranges, [&](UOp range) { return range != lane; });
    pack_operand(editor, access, ids_of(ranges));
  }
}

}  // namespace

void vectorize_nest(Tuning& tuning, int64_t any_loop) {
  KernelEditor& editor = tuning.editor;
  const UOp nest = editor.binder(any_loop);
  if (!nest) return;
  const LaneCosts costs(tuning, lanes_for(own_nodes(nest), tuning.target()));
  const UOp range = costs.best_for_nest(nest).range;
  if (!range) return;
  const auto accumulates = [&](UOp node) { return node.op() == Op::Fold && node.depends_on(range); };
  const int64_t lanes = costs.lanes_along(range);
  const Ints counts =
      std::ranges::any_of(own_nodes(nest), accumulates) ? Ints{kAccumulators, 1, 2, 8} : Ints{1, 2};
  const int64_t count = std::min(tuning.decisions.among(counts), ceil_div(range.extent(), lanes));

  Ints order = ids_of(nest.bound_ranges());
  std::erase(order, range_id(range));
  order.push_back(range_id(range));
  std::ranges::copy(split_into_vectors(tuning, range_id(range), lanes, count), std::back_inserter(order));
  editor.apply({Kind::Reorder, order});
  pack_strided_constants(tuning, order, costs);
}

void vectorize_fold(Tuning& tuning, int64_t any_loop) {
  KernelEditor& editor = tuning.editor;
  const UOp fold = editor.binder(any_loop);
  if (!fold) return;
  // A rule can leave several folds over one loop, and they are vectorised together or not at all.
  for (const UOp other : find_all(editor.kernel(), Op::Fold)) {
    const bool shares = std::ranges::count(other.bound_ranges(), editor.range(any_loop)) > 0;
    const UOps ranges = concatenated(other.free_ranges(), other.bound_ranges());
    if (shares && (has_role(ranges, Role::Vector) || !may_reorder(other, editor.context().licences())))
      return;
  }
  const LaneCosts costs(tuning, lanes_for(own_nodes(fold), tuning.target()));
  const UOp range = costs.best_for_fold(fold).range;
  if (!range) return;
  // One wide vector is several registers, and so several accumulators.
  const int64_t registers = std::clamp<int64_t>(range.extent() / (2 * costs.lanes()), 1, kAccumulators);
  const auto lanes =
      costs.lanes_along(range) * static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(registers)));
  split_into_vectors(tuning, range_id(range), lanes, 1);
}

}  // namespace tenet
