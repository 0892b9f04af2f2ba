// A vector whose lanes lie far apart is gathered one lane at a time. Several whose lanes are neighbours are
// a tile of memory, which renderers load by rows and transpose (passes/codegen/transposes.h).

#include <algorithm>

#include "ir/core/traverse.h"
#include "passes/accesses.h"
#include "passes/kernel.h"
#include "passes/opt/heuristics/heuristics.h"

namespace tenet {
namespace {

using Kind = Action::Kind;

constexpr int64_t kLeastTransposedSide = 4;
/// Bounds the code, and so the time to compile it.
constexpr double kMostUnrolledNodes = 600;
constexpr double kLeastElements = 4096;

/// The plain loop of the binder along which a gathered or scattered access is contiguous. It may be null.
UOp loop_across(UOp binder, PassContext& context) {
  for (const UOp access : own_accesses(binder)) {
    const auto lane = std::ranges::find(access.free_ranges(), Role::Vector, &UOp::role);
    if (lane == access.free_ranges().end() || trip_count(access.free_ranges()) < kLeastElements) continue;
    if (stride_of(access, *lane, context).value_or(1) == 1) continue;
    for (const UOp range : binder.bound_ranges()) {
      if (range.role() == Role::Serial && range.extent() >= kLeastTransposedSide &&
          stride_of(access, range, context) == 1)
        return range;
    }
  }
  return {};
}

double unrolled_copies(std::span<const UOp> ranges) { return trip_count(with_role(ranges, Role::Unrolled)); }

/// The nodes that each trip of `range` makes, once the unrolled loops are written out.
double nodes_per_trip(UOp binder, UOp range) {
  double count = 0;
  for (const UOp node : toposort(binder)) {
    if (!node.depends_on(range) || node.dtype() == DType::Index || node.op() == Op::Index) continue;
    const double each = has_flag(node.op(), Transcendental) ? kTranscendentalCycles : 1;
    count += each * unrolled_copies(node.free_ranges());
  }
  return count;
}

void unroll_across(Tuning& tuning, UOp binder, UOp range) {
  KernelEditor& editor = tuning.editor;
  const auto has_own_loops = [&](UOp node) {
    return (node.op() == Op::Fold || node.op() == Op::Stage) && node.depends_on(range);
  };
  const bool folds = binder.op() == Op::Fold;
  if (std::ranges::any_of(toposort(binder), has_own_loops) ||
      (folds && range != binder.bound_ranges().back()))
    return;
  const int64_t lanes = lanes_for(own_nodes(binder), tuning.target());
  const double copies = unrolled_copies(binder.free_ranges()) * unrolled_copies(binder.bound_ranges());
  Ints sides;
  for (int64_t side = lanes; side >= kLeastTransposedSide; side /= 2) {
    const auto trips = static_cast<double>(side);
    if (side <= range.extent() && trips * copies <= kMostCopies &&
        trips * nodes_per_trip(binder, range) <= kMostUnrolledNodes)
      sides.push_back(side);
  }
  sides.push_back(1);
  const int64_t side = tuning.decisions.among(sides);
  if (side == 1) return;

  const int64_t inner = split_noting_tail(tuning, range_id(range), side);
  // Another binder of the same loop may not allow it, and then the split has done no harm.
  if (editor.try_apply({Kind::Unroll, {inner}}) || folds) return;
  Ints order = ids_of(editor.binder(inner).bound_ranges());
  std::ranges::stable_partition(order, [&](int64_t id) { return editor.range(id).role() != Role::Unrolled; });
  std::ranges::stable_partition(order, [&](int64_t id) { return editor.range(id).role() != Role::Vector; });
  editor.try_apply({Kind::Reorder, order});
}

}  // namespace

void unroll_transposes(Tuning& tuning) {
  for (const Op op : {Op::Fold, Op::End}) {
    for (const int64_t id : first_loops(tuning.editor.kernel(), op)) {
      const UOp binder = tuning.editor.binder(id);
      // A stage that uses no loop becomes a kernel, which has a turn of its own.
      if (!binder || (op == Op::End && binder.free_ranges().empty() && binder != tuning.editor.kernel()[0]))
        continue;
      if (const UOp range = loop_across(binder, tuning.editor.context()))
        unroll_across(tuning, binder, range);
    }
  }
}

}  // namespace tenet
