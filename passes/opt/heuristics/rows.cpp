// Kernels that the schedule has fused row by row.

#include <algorithm>

#include "ir/core/build.h"
#include "ir/core/traverse.h"
#include "ir/eval/arithmetic.h"
#include "passes/accesses.h"
#include "passes/kernel.h"
#include "passes/opt/heuristics/heuristics.h"
#include "passes/opt/prefetch.h"

namespace tenet {
namespace {

using Kind = Action::Kind;

constexpr int64_t kMostBlockRows = 64;
/// The rows of the usual register tile.
constexpr int64_t kTileRows = 6;
constexpr size_t kBlockOptions = 4;

/// The innermost loop of the nest that a stage uses. It may be null.
UOp row_loop(UOp nest) {
  const size_t count = staging_loops(nest).size();
  return count == 0 ? UOp() : nest.bound_ranges()[count - 1];
}

bool is_contracted(UOp stage) { return static_cast<bool>(contraction_in(stage[1])); }

/// Heights that fit the cache, best first. The last block is computed whole, and a short tile is slow.
Ints block_heights(int64_t rows, int64_t row_bytes, const Target& target) {
  if (target.has_groups()) return {std::min(rows, kLeastBlockRows)};
  const int64_t fitting = std::clamp(target.l2_bytes / 4 / row_bytes, kLeastBlockRows, kMostBlockRows);
  const auto cost = [&](int64_t height) {
    const double idle = static_cast<double>(round_up(height, kTileRows) - height) / 4;
    return static_cast<double>(ceil_div(rows, height)) * (static_cast<double>(height) + idle + 1) *
           (rows % height == 0 ? 1 : 1.01);
  };
  Ints heights;
  for (int64_t height = std::min(rows, fitting); height >= std::min(rows, kLeastBlockRows); --height)
    heights.push_back(height);
  std::ranges::stable_sort(heights, {}, cost);
  heights.resize(std::min(heights.size(), kBlockOptions));
  return heights;
}

/// Widens one stage, over the range that it is given. Gives false if none is given any.
bool widen_one(KernelEditor& editor, const std::function<UOp(UOp stage)>& range_for) {
  const UOps values = stageable_values(editor.kernel());
  // The outermost first, since widening it renames the loops of those inside.
  for (int64_t position = std::ssize(values) - 1; position >= 0; --position) {
    if (values[position].op() != Op::Stage) continue;
    const UOp range = range_for(values[position]);
    if (range && !editor.try_apply({Kind::Stage, {range_id(range)}, position})) return true;
  }
  return false;
}

}  // namespace

void block_rows(Tuning& tuning) {
  KernelEditor& editor = tuning.editor;
  const UOp nest = editor.kernel()[0];
  const UOp rows = row_loop(nest);
  const UOps stages = find_all(nest, Op::Stage);
  const bool contracts = static_cast<bool>(contraction_in(nest));
  if (!rows || rows.role() != Role::Serial || (!contracts && std::ranges::none_of(stages, is_contracted)))
    return;
  int64_t row_bytes = 1;
  for (const UOp stage : stages)
    row_bytes = std::max(row_bytes, stage.depends_on(rows) ? byte_count(stage) : 0);
  const int64_t height = tuning.decisions.among(block_heights(rows.extent(), row_bytes, tuning.target()));
  const int64_t inner = split_noting_tail(tuning, range_id(rows), height);

  // The loops over a block's rows: that one, and those that widening makes of it, which are all newer.
  const auto block_row_of = [&](UOp stage) {
    const auto found =
        std::ranges::find_if(stage.free_ranges(), [&](UOp range) { return range_id(range) >= inner; });
    return found == stage.free_ranges().end() ? UOp() : *found;
  };
  const auto if_read_by_tile = [&](UOp stage) {
    return contracts && stage.depends_on(editor.range(inner)) ? editor.range(inner) : UOp();
  };
  while (widen_one(editor, if_read_by_tile)) {
  }
  while (widen_one(editor, [&](UOp stage) { return is_contracted(stage) ? block_row_of(stage) : UOp(); })) {
  }
  // A contracted stage can share its loads between rows only if the stages that it reads hold them all.
  const auto if_read_by_stage = [&](UOp stage) {
    const UOp row = block_row_of(stage);
    const auto reads_it = [&](UOp other) {
      return row && is_contracted(other) && std::ranges::count(other[1].bound_ranges(), row) != 0 &&
             std::ranges::count(find_all(contraction_in(other[1]), Op::Stage), stage) != 0;
    };
    return std::ranges::any_of(find_all(editor.kernel(), Op::Stage), reads_it) ? row : UOp();
  };
  while (!tuning.target().has_groups() && widen_one(editor, if_read_by_stage)) {
  }
  // The lanes of a tile go down the columns of these stages.
  for (size_t i = 0; tuning.target().has_groups() && i < find_all(editor.kernel(), Op::Stage).size(); ++i)
    editor.try_apply(
        {Kind::Pad, {}, position_of_value(editor.kernel(), find_all(editor.kernel(), Op::Stage)[i])});
}

void prefetch_rows(Tuning& tuning) {
  KernelEditor& editor = tuning.editor;
  const UOp nest = editor.kernel()[0];
  const UOp rows = row_loop(nest);
  if (!rows) return;
  const Target& target = tuning.target();
  int64_t bytes = 0;
  for (const Block& block : upcoming_blocks(nest, rows, editor.context())) bytes += byte_count(block.buffer);
  if (bytes <= target.l2_bytes * target.cores) return;

  Action best{Kind::Prefetch};
  double most = 0;
  for (const UOp binder : toposort(nest)) {
    const std::span<const UOp> loops = binder.bound_ranges();
    UOps pace(binder == nest ? std::ranges::find(loops, rows) + 1 : loops.begin(), loops.end());
    std::erase_if(pace, [](UOp range) { return range.role() != Role::Serial; });
    if (pace.empty() || (binder != nest && !binder.depends_on(rows))) continue;
    const UOps body = nodes_where(own_nodes(binder), [&](UOp node) { return node.depends_on(pace.back()); });
    if (const double cycles = estimated_cycles(body); cycles > most) {
      most = cycles;
      best.loops = ids_of(concatenated(UOps{rows}, pace));
    }
  }
  if (most > 0) tuning.prefetches.push_back(best);
}

}  // namespace tenet
