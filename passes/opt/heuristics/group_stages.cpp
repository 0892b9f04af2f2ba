// The stages that the tiles of a group are made of.

#include <algorithm>

#include "passes/accesses.h"
#include "passes/kernel.h"
#include "passes/opt/heuristics/group_products.h"
#include "passes/opt/heuristics/groups.h"

namespace tenet {
namespace {

using Kind = Action::Kind;

constexpr int64_t kMostUnrolledFills = 16;

}  // namespace

Ints stage_tile(Tuning& tuning, UOp value, Ints layout, std::optional<Action::Kind> spacing) {
  KernelEditor& editor = tuning.editor;
  if (!value) return {};
  std::erase_if(layout, [&](int64_t id) { return !value.depends_on(editor.range(id)); });
  const int64_t first = range_id(FreshIds(editor.kernel()).range(1));
  if (editor.try_apply({Kind::Stage, layout, position_of_value(editor.kernel(), value)})) return {};
  for (const UOp stage : spacing ? find_all(editor.kernel(), Op::Stage) : UOps()) {
    if (std::ranges::count(stage[1].bound_ranges(), first, range_id) == 0) continue;
    editor.try_apply({*spacing, {}, position_of_value(editor.kernel(), stage)});
    break;
  }
  const UOp fill = editor.binder(first);
  return fill && fill.bound_ranges().size() == layout.size() ? ids_of(fill.bound_ranges()) : Ints();
}

void spread_fill(Tuning& tuning, const Ints& loops, int64_t vector, int64_t warps) {
  tuning.split_off(loops.back(), vector, Kind::Vectorize);
  const int64_t all = tuning.merge(loops);
  tuning.split_off(all, kWarpLanes, Kind::OverLanes);
  tuning.split_off(all, warps, Kind::OverWarps);
  if (tuning.extent(all) <= kMostUnrolledFills) tuning.assign(all, Kind::Unroll);
}

void tile_inner_product(Tuning& tuning, UOp product, const Ints& layout, int64_t warps) {
  const Ints fill = stage_tile(tuning, product, layout, Kind::Pad);
  if (!fill.empty() && tile_over_warps(tuning, tuning.editor.binder(fill[0]), warps) == 0)
    spread_fill(tuning, fill, 1, warps);
}

int64_t tile_reduced_product(Tuning& tuning, UOp nest) {
  KernelEditor& editor = tuning.editor;
  const UOp fold = fold_of_product_in(nest);
  if (!fold || nest != editor.kernel()[0] || nest.bound_ranges().empty() ||
      !may_reorder(fold, editor.context().licences()) || !find_all(nest, Op::Stage).empty() ||
      !inner_product(fold).depends_on(nest.bound_ranges().back()))
    return 0;
  const Shape results = extents_of(nest.bound_ranges());
  const ProductShape product{.batch = element_count(std::span(results).first(results.size() - 1)),
                             .rows = results.back(),
                             .depth = inner_depth_of(fold),
                             .operand_bytes = byte_size(inner_product(fold).dtype()),
                             .result_bytes = byte_size(fold.dtype())};
  const GroupTile tile = tile_to_reduce(product, {tuning.target().cores, tuning.target().shared_bytes});
  const Ints tasks = ids_of(nest.bound_ranges());
  const int64_t terms = tuning.merge(ids_of(fold.bound_ranges()));
  const int64_t rows = tuning.try_split(tasks.back(), tile.rows.size());
  const int64_t block = tuning.try_split(terms, tile.columns.size());
  if (const UOp split = editor.binder(block))
    tile_inner_product(tuning, inner_product(split), {rows, block}, tile.warps());
  tuning.split_off(rows, tile.rows.copies, Kind::Unroll);
  tuning.assign(rows, Kind::OverWarps);
  tuning.split_off(block, tile.columns.copies, Kind::Vectorize);
  tuning.assign(block, Kind::OverLanes);
  editor.try_apply({Kind::Pipeline, {terms}, 2});
  for (const int64_t id : tasks) tuning.assign(id, Kind::Parallelize);
  return tile.warps();
}

void split_between_groups(Tuning& tuning, const Ints& terms, int64_t terms_in_part) {
  KernelEditor& editor = tuning.editor;
  const UOp nest = editor.kernel()[0];
  tuning.move_inside(terms);
  const int64_t parts = tuning.merge(terms);
  const int64_t within_part = tuning.try_split(parts, terms_in_part);
  if (editor.try_apply({Kind::Factor, {parts}})) return;
  const UOp part = editor.binder(within_part);
  if (!part) return;
  Ints layout = ids_of(nest.bound_ranges());
  layout.insert(layout.begin(), parts);
  stage_tile(tuning, part, layout, std::nullopt);
}

}  // namespace tenet
