// Turns the tile that the cost model chose into loop actions.

#include <algorithm>

#include "ir/core/build.h"
#include "passes/accesses.h"
#include "passes/kernel.h"
#include "passes/opt/heuristics/heuristics.h"
#include "passes/opt/heuristics/tile_model.h"

namespace tenet {
namespace {

using Kind = Action::Kind;

/// A loop of so few trips costs as much to run as its body does.
constexpr int64_t kShortLoop = 3;

Ints joined(std::initializer_list<Ints> parts) {
  Ints all;
  for (const Ints& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

/// Orders the fold's loops so that the operand that is read one value at a time is read in sequence. If that
/// leaves a very short loop innermost, unrolls one.
void order_fold_loops(Tuning& tuning, UOp fold, const Tile& tile) {
  KernelEditor& editor = tuning.editor;
  const UOps streamed = streamed_accesses(fold);
  const auto scalar =
      std::ranges::find_if(streamed, [&](UOp access) { return !access.depends_on(tile.column_loop); });
  if (scalar == streamed.end() || !may_reorder(fold, editor.context().licences())) return;
  const auto stride = [&](UOp range) {
    return std::abs(stride_of(*scalar, range, editor.context()).value_or(kMaxElements));
  };
  UOps order(fold.bound_ranges().begin(), fold.bound_ranges().end());
  std::ranges::stable_sort(order, std::greater(), stride);

  // Copies that read each other's values would keep them in registers, of which the tile leaves none.
  const auto unrolled = std::find_if(order.rbegin(), order.rend(), [&](UOp range) {
    if (range.extent() > kShortLoop || range.extent() * tile.rows * tile.vectors > kMostCopies) return false;
    const bool overlaps = tile.row_loop && stride(tile.row_loop) < range.extent() * stride(range) &&
                          stride(range) < tile.rows * stride(tile.row_loop);
    return !overlaps;
  });
  const bool unrolls = order.size() > 1 && order.back().extent() <= kShortLoop && unrolled != order.rend() &&
                       tuning.decisions.whether(true);
  if (unrolls) std::rotate(unrolled.base() - 1, unrolled.base(), order.end());
  if (!std::ranges::equal(order, fold.bound_ranges())) editor.apply({Kind::Reorder, ids_of(order)});
  if (unrolls) editor.apply({Kind::Unroll, {range_id(order.back())}});
}

/// From the outside in. The fold's loops come before those within a tile.
struct TiledLoops {
  Ints panels;
  Ints rows;
  Ints within_panel;
  Ints within_tile;
};

TiledLoops split_into_tiles(Tuning& tuning, const Contraction& contraction, const Tile& tile) {
  int64_t columns = range_id(tile.column_loop);
  TiledLoops loops{joined({ids_of(tile.panel_loops), {columns}}), ids_of(contraction.loops)};
  std::erase_if(loops.rows, [&](int64_t id) { return std::ranges::count(loops.panels, id) > 0; });
  if (tile.tiles_per_panel > 1) {
    const int64_t width = tile.tiles_per_panel * tile.vectors * tile.lanes;
    columns = split_noting_tail(tuning, columns, width);
    loops.within_panel = {columns};
    // The tail of the only panel is in its last tile.
    if (tile.column_loop.extent() < width) tuning.ragged.push_back(columns);
  }
  loops.within_tile = split_into_vectors(tuning, columns, tile.lanes, tile.vectors);
  if (!tile.row_loop) return loops;
  const int64_t rows = split_noting_tail(tuning, range_id(tile.row_loop), tile.rows);
  tuning.editor.apply({Kind::Unroll, {rows}});
  loops.within_tile = joined({{rows}, loops.within_tile});
  // It may have a tail, so the others are the better tasks.
  std::ranges::stable_partition(loops.rows, [&](int64_t id) { return id != range_id(tile.row_loop); });
  return loops;
}

}  // namespace

bool tile_contraction(Tuning& tuning, UOp nest) {
  KernelEditor& editor = tuning.editor;
  const UOp fold = contraction_in(nest);
  if (!fold || has_role(nest.bound_ranges(), Role::Ordered)) return false;
  const UOps staging = staging_loops(nest);
  const Contraction contraction{
      nest,
      fold,
      concatenated(nest.free_ranges(), staging),
      {nest.bound_ranges().begin() + std::ssize(staging), nest.bound_ranges().end()}};
  const std::vector<Tile> tiles = cheapest_tiles(contraction, tuning.constant, editor.context());
  if (tiles.empty()) return false;
  const Tile tile = tuning.decisions.among(tiles);
  order_fold_loops(tuning, fold, tile);
  const TiledLoops loops = split_into_tiles(tuning, contraction, tile);
  editor.apply({Kind::Reorder,
                joined({ids_of(staging), loops.panels, loops.rows, loops.within_panel, loops.within_tile})});

  const UOp tiled = editor.binder(range_id(fold.bound_ranges()[0]));
  if (!tiled) return true;
  const Ints steps = ids_of(tiled.bound_ranges());
  const Ints one_panel = joined({loops.within_panel, steps, loops.within_tile});
  for (const UOp access : streamed_accesses(tiled)) {
    if (!access.depends_on(editor.range(loops.within_tile.back()))) continue;
    if (std::ranges::count(tile.packed_ahead, access[0]) > 0) {
      pack_operand(editor, access, joined({ids_of(contraction.outer_loops), loops.panels, one_panel}));
    } else if (std::ranges::count(tile.packed_by_panel, access[0]) > 0) {
      pack_operand(editor, access, one_panel);
    }
  }
  if (!tile.prefetches) return true;
  Ints pace = joined({loops.rows, loops.within_panel, steps});
  std::erase_if(pace, [&](int64_t id) {
    return editor.range(id).extent() == 1 || editor.range(id).role() == Role::Unrolled;
  });
  tuning.prefetches.push_back({Kind::Prefetch, joined({{loops.panels.back()}, pace})});
  return true;
}

}  // namespace tenet
