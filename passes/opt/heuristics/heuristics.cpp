#include "passes/opt/heuristics/heuristics.h"

#include <algorithm>

#include "ir/core/traverse.h"
#include "passes/accesses.h"
#include "passes/kernel.h"
#include "passes/opt/heuristics/groups.h"
#include "passes/opt/optimize.h"

namespace tenet {
namespace {

using Kind = Action::Kind;

/// With this many tasks each, cores finish at nearly the same time.
constexpr int64_t kTasksPerCore = 16;

/// Splits one loop that an address divides by a factor of its extent, which removes the division.
bool split_one_divided_loop(KernelEditor& editor) {
  for (const UOp access : find_all(editor.kernel(), Op::Index)) {
    for (const UOp node : toposort(editor.context().simplify(flat_offset(access)))) {
      const bool divides = node.op() == Op::FloorDiv || node.op() == Op::FloorMod;
      if (!divides || node[0].op() != Op::Range || !node[1].is_const()) continue;
      const auto divisor = static_cast<int64_t>(node[1].value().as_int());
      if (divisor > 1 && divisor < node[0].extent() && node[0].extent() % divisor == 0) {
        editor.split(range_id(node[0]), divisor);
        return true;
      }
    }
  }
  return false;
}

/// Whether the two loops only walk memory, and do so as one longer loop would.
bool are_contiguous(const UOps& nodes, UOp outer, UOp inner, PassContext& context) {
  return outer.role() == inner.role() && std::ranges::all_of(nodes, [&](UOp node) {
           const auto is_counter = [&](UOp source) {
             return source.dtype() == DType::Index && (source.depends_on(outer) || source.depends_on(inner));
           };
           if (node.op() == Op::Index) {
             const std::optional<int64_t> stride = stride_of(node, inner, context);
             return stride && stride_of(node, outer, context) == *stride * inner.extent();
           }
           if (node.op() == Op::Stage) return node.depends_on(outer) == node.depends_on(inner);
           return node.dtype() == DType::Index || std::ranges::none_of(node.operands(), is_counter);
         });
}

/// Merges one pair of contiguous loops, which leaves fewer and longer loops, with fewer tails.
bool merge_one_pair(KernelEditor& editor) {
  const UOps nodes = toposort(editor.kernel());
  for (const UOp node : nodes) {
    const std::span<const UOp> ranges = node.bound_ranges();
    for (size_t i = 1; i < ranges.size(); ++i) {
      if (!are_contiguous(nodes, ranges[i - 1], ranges[i], editor.context())) continue;
      editor.apply({Kind::Merge, ids_of(ranges.subspan(i - 1, 2))});
      return true;
    }
  }
  return false;
}

/// Makes tasks of the outer loops of a kernel that is large enough to repay waking the cores.
void spread_over_cores(Tuning& tuning) {
  KernelEditor& editor = tuning.editor;
  const Target& target = tuning.target();
  if (!worth_sharing(estimated_cycles(toposort(editor.kernel())), target)) return;
  const UOp nest = editor.kernel()[0];
  // What a task shares with others, each computes again: so tasks stop where stages and folds stop varying.
  const UOps shared = nodes_where(toposort(nest), [](UOp node) {
    return node.op() == Op::Fold || (node.op() == Op::Stage && !node.free_ranges().empty());
  });
  int64_t tasks = 1;
  for (const UOp range : nest.bound_ranges()) {
    const auto repeats = [&](UOp node) { return !node.depends_on(range); };
    if (range.role() != Role::Serial || tasks >= kTasksPerCore * target.cores) return;
    if (range.extent() > 1 && std::ranges::any_of(shared, repeats)) return;
    // The tails of a peeled loop run after all other tasks, and fetch again what they share with those.
    const bool has_tail = tasks > 1 && std::ranges::count(tuning.ragged, range_id(range)) > 0;
    if (has_tail &&
        !tuning.decisions.whether(imbalance(static_cast<double>(tasks), target) > kSlightImbalance))
      return;
    editor.apply({Kind::Parallelize, {range_id(range)}});
    tasks *= range.extent();
  }
}

void finish(Tuning& tuning) {
  // What runs only once is not worth the time that more code takes to compile.
  if (std::count(tuning.constant.begin() + 1, tuning.constant.end(), false) > 0) unroll_transposes(tuning);
  spread_over_cores(tuning);
  for (const Action& prefetch : tuning.prefetches) {
    if (tuning.target().prefetches && tuning.decisions.whether(true)) tuning.editor.try_apply(prefetch);
  }
  // Where a loop cannot be peeled, its gates stay and the kernel is only slower.
  for (const int64_t id : tuning.ragged) tuning.editor.try_apply({Kind::Peel, {id}});
}

}  // namespace

void finish_copy(KernelEditor& editor, const std::vector<bool>& constant) {
  Decisions decisions;
  Tuning tuning{.editor = editor, .constant = constant, .decisions = decisions, .may_add_kernels = false};
  tuning.target().has_groups() ? spread_over_groups(tuning) : finish(tuning);
}

void apply_decisions(KernelEditor& editor, const std::vector<bool>& constant, Decisions& decisions) {
  if (trip_count(find_all(editor.kernel(), Op::Range)) == 0) return;
  while (split_one_divided_loop(editor)) {
  }
  while (merge_one_pair(editor)) {
  }
  Tuning tuning{editor, constant, decisions};
  block_rows(tuning);
  if (tuning.target().has_groups()) return spread_over_groups(tuning);
  const Ints folds = first_loops(editor.kernel(), Op::Fold);
  bool has_tiles = false;
  for (const int64_t id : first_loops(editor.kernel(), Op::End)) {
    const UOp nest = editor.binder(id);
    if (nest && tile_contraction(tuning, nest)) {
      has_tiles = true;
    } else {
      vectorize_nest(tuning, id);
    }
  }
  for (const int64_t id : folds) vectorize_fold(tuning, id);
  if (!has_tiles) prefetch_rows(tuning);
  finish(tuning);
}

void apply_heuristic(KernelEditor& editor, const std::vector<bool>& constant) {
  Decisions decisions;
  apply_decisions(editor, constant, decisions);
}

}  // namespace tenet
