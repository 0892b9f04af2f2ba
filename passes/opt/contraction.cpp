// Turns the tile that the cost model chose into loop actions.

#include <algorithm>

#include "ir/traverse.h"
#include "passes/accesses.h"
#include "passes/kernel.h"
#include "passes/opt/heuristics.h"
#include "passes/opt/tile_model.h"

namespace tenet {
namespace {

using Kind = Action::Kind;

Ints joined(std::initializer_list<Ints> parts) {
  Ints all;
  for (const Ints& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

/// Orders the fold's loops so that the operand that is read one value at a time is read in sequence.
void order_fold_loops(KernelEditor& editor, UOp fold, const Tile& tile) {
  const UOps streamed = streamed_accesses(fold);
  const auto scalar =
      std::ranges::find_if(streamed, [&](UOp access) { return !access.depends_on(tile.column_loop); });
  if (scalar == streamed.end() || !may_reorder(fold, editor.context().licences())) return;
  UOps order(fold.bound_ranges().begin(), fold.bound_ranges().end());
  std::ranges::stable_sort(order, std::greater(), [&](UOp range) {
    return std::abs(stride_of(*scalar, range, editor.context()).value_or(kMaxElements));
  });
  if (!std::ranges::equal(order, fold.bound_ranges())) editor.apply({Kind::Reorder, ids_of(order)});
}

}  // namespace

bool tile_contraction(KernelEditor& editor, const std::vector<bool>& constant, RaggedLoops& ragged) {
  const UOp nest = editor.kernel()[0];
  const UOp fold = contraction_in(nest);
  const bool ordered = std::ranges::count(nest.bound_ranges(), Role::Ordered, &UOp::role) > 0;
  if (!fold || ordered || !find_all(nest, Op::Stage).empty()) return false;
  const std::optional<Tile> tile = choose_tile(nest, fold, constant, editor.context());
  if (!tile) return false;
  order_fold_loops(editor, fold, *tile);

  // From the outside in: the panels, the rows, the tiles of one panel, the fold, and the tile itself.
  int64_t columns = range_id(tile->column_loop);
  const Ints panel_loops = joined({ids_of(tile->panel_loops), {columns}});
  Ints row_loops = ids_of(nest.bound_ranges());
  std::erase_if(row_loops, [&](int64_t id) { return std::ranges::count(panel_loops, id) > 0; });
  Ints within_panel;
  if (tile->tiles_per_panel > 1) {
    columns = split_noting_tail(editor, columns, tile->tiles_per_panel * tile->vectors * tile->lanes, ragged);
    within_panel = {columns};
  }
  Ints within_tile = split_into_vectors(editor, columns, tile->lanes, tile->vectors, ragged);
  if (tile->row_loop) {
    const int64_t rows = split_noting_tail(editor, range_id(tile->row_loop), tile->rows, ragged);
    editor.apply({Kind::Unroll, {rows}});
    within_tile = joined({{rows}, within_tile});
  }
  editor.apply({Kind::Reorder, joined({panel_loops, row_loops, within_panel, within_tile})});

  const UOp tiled = editor.binder(range_id(fold.bound_ranges()[0]));
  if (!tiled) return true;
  const Ints one_panel = joined({within_panel, ids_of(tiled.bound_ranges()), within_tile});
  for (const UOp access : streamed_accesses(tiled)) {
    if (!access.depends_on(editor.range(within_tile.back()))) continue;
    if (std::ranges::count(tile->packed_ahead, access[0]) > 0) {
      pack_operand(editor, access, joined({panel_loops, one_panel}));
    } else if (std::ranges::count(tile->packed_by_panel, access[0]) > 0) {
      pack_operand(editor, access, one_panel);
    }
  }
  return true;
}

}  // namespace tenet
