#include "passes/opt/heuristics/lane_costs.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "ir/eval/arithmetic.h"
#include "passes/accesses.h"
#include "passes/kernel.h"

namespace tenet {
namespace {

constexpr double kHorizontalCycles = 12;

}  // namespace

int64_t LaneCosts::lanes_along(UOp range) const {
  return std::min(lanes_, static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(range.extent()))));
}

bool LaneCosts::is_strided(UOp access, UOp range) const {
  return access.depends_on(range) && stride_of(access, range, tuning_.editor.context()) != 1;
}

double LaneCosts::cycles(UOp node, UOp range) const {
  if (node.dtype() == DType::Index || node.dtype() == DType::Void || node.op() == Op::Load) return 0;
  const double trips = trip_count(node.free_ranges()) * trip_count(node.bound_ranges());
  const double each = has_flag(node.op(), Transcendental) ? kTranscendentalCycles : 1;
  if (!range || (!node.depends_on(range) && std::ranges::count(node.bound_ranges(), range) == 0)) {
    return trips * (node.op() == Op::Fold ? kAccumulators : each);
  }
  const int64_t lanes = lanes_along(range);
  const double vectors =
      trips / static_cast<double>(range.extent()) * static_cast<double>(ceil_div(range.extent(), lanes));
  const bool is_packed =
      !tuning_.target().has_groups() && node.op() == Op::Index && reads_constant(node, tuning_.constant);
  const bool gathers = node.op() == Op::Index && is_strided(node, range) && !is_packed;
  return vectors * (gathers ? kGatherCyclesPerLane * static_cast<double>(lanes) : each);
}

double LaneCosts::fold_cycles(UOp fold, UOp range) const {
  double total = cycles(fold, range);
  for (const UOp node : own_nodes(fold))
    total += depends_on_any(node, fold.bound_ranges()) ? cycles(node, range) : 0;
  return total;
}

bool LaneCosts::is_candidate(UOp binder, UOp range) {
  return range.role() == Role::Serial && range.extent() >= 2 &&
         std::ranges::none_of(toposort(binder),
                              [&](UOp node) { return node.op() == Op::Stage && node.depends_on(range); });
}

LaneCosts::Choice LaneCosts::best_for_fold(UOp fold) const {
  Choice best{{}, fold_cycles(fold, {})};
  if (!may_reorder(fold, tuning_.editor.context().licences())) return best;
  for (const UOp range : std::views::reverse(fold.bound_ranges())) {
    const double total = fold_cycles(fold, range) + trip_count(fold.free_ranges()) * kHorizontalCycles;
    if (total < best.cycles && is_candidate(fold, range)) best = {range, total};
  }
  return best;
}

double LaneCosts::nest_cycles(UOp nest, UOp range) const {
  const UOps nodes = own_nodes(nest);
  UOps folded;
  double total = 0;
  for (const UOp node : nodes) {
    if (node.op() != Op::Fold) continue;
    std::ranges::copy(node.bound_ranges(), std::back_inserter(folded));
    total += range && node.depends_on(range) ? fold_cycles(node, range) : best_for_fold(node).cycles;
  }
  for (const UOp node : nodes)
    total += node.op() == Op::Fold || depends_on_any(node, folded) ? 0 : cycles(node, range);
  return total;
}

LaneCosts::Choice LaneCosts::best_for_nest(UOp nest) const {
  Choice best{{}, nest_cycles(nest, {})};
  for (const UOp range : std::views::reverse(nest.bound_ranges())) {
    const double total = nest_cycles(nest, range);
    if (total < best.cycles && is_candidate(nest, range)) best = {range, total};
  }
  return best;
}

}  // namespace tenet
