// Turns the tile that the model for groups chose into loop actions.

#include <algorithm>
#include <numeric>

#include "ir/core/build.h"
#include "ir/eval/arithmetic.h"
#include "passes/accesses.h"
#include "passes/codegen/tensor_cores.h"
#include "passes/codegen/threads.h"
#include "passes/kernel.h"
#include "passes/opt/heuristics/group_products.h"
#include "passes/opt/heuristics/groups.h"

namespace tenet {
namespace {

using Kind = Action::Kind;

constexpr int64_t kMostUnrolledSteps = 32;

class Tiler {
 public:
  Tiler(Tuning& tuning, const GroupTile& tile, bool uses_mma)
      : tuning_(tuning), editor_(tuning.editor), tile_(tile), uses_mma_(uses_mma) {
    for (const UOp stage : find_all(editor_.kernel(), Op::Stage)) earlier_.push_back(stage[0]);
  }

  void run(const Product& product, bool is_top) {
    for (const Ints* part : {&product.outer, &product.rows, &product.columns, &product.terms})
      tuning_.move_inside(*part);
    Ints tiles = product.outer;
    tiles.insert(tiles.end(), {tuning_.merge(product.rows), tuning_.merge(product.columns)});
    int64_t rows = tuning_.try_split(product.rows[0], tile_.rows.size());
    int64_t columns = tuning_.try_split(product.columns[0], tile_.columns.size());
    tuning_.move_inside({rows, columns});
    const int64_t depth = tuning_.merge(product.terms);
    if (tile_.stages_results) stage_results(rows, columns);

    const int64_t block = tuning_.try_split(depth, tile_.block);
    tiles.push_back(depth);
    const bool rows_adjoin = stage_inner_product(rows, block) || stage_operands(tiles, rows, block);
    const bool columns_adjoin = stage_inner_product(columns, block) || stage_operands(tiles, columns, block);
    tiles.pop_back();
    if (uses_mma_) {
      use_tensor_cores(rows, columns, block);
    } else {
      use_registers(split_side(rows, tile_.rows, kRowLanes, rows_adjoin),
                    split_side(columns, tile_.columns, kColumnLanes, columns_adjoin), block);
    }
    // Only the last block then masks its terms.
    if (product.shape.depth % tile_.block != 0 && tuning_.extent(depth) > tile_.slots + 1 &&
        tile_.depth_warps == 1 && product.shape.inner_depth == 0)
      tuning_.assign(depth, Kind::Peel);
    int64_t slots = tile_.slots;
    while (slots > 1 && editor_.try_apply({Kind::Pipeline, {depth}, slots})) --slots;
    if (is_top) parallelize(tiles);
  }

 private:
  /// The loops of a warp's unit along one side.
  struct UnitLoops {
    int64_t lanes;
    int64_t own;
  };

  /// A lane's own results adjoin, or else those of neighbouring lanes do.
  UnitLoops split_side(int64_t id, const TileSide& side, int64_t lanes, bool own_adjoin) {
    const int64_t own = side.unit / lanes;
    const int64_t inner = tuning_.try_split(id, own_adjoin ? own : lanes);
    const int64_t outer = tuning_.try_split(id, own_adjoin ? lanes : own);
    tuning_.split_off(id, side.copies, Kind::Unroll);
    tuning_.assign(id, Kind::OverWarps);
    return own_adjoin ? UnitLoops{outer, inner} : UnitLoops{inner, outer};
  }

  void use_tensor_cores(int64_t rows, int64_t columns, int64_t block) {
    const int64_t step = tuning_.try_split(block, kMatrixDepth);
    const UnitLoops down = split_side(rows, tile_.rows, 8, false);
    const UnitLoops across = split_side(columns, tile_.columns, 4, true);
    for (const int64_t id : {down.lanes, across.lanes}) tuning_.assign(id, Kind::OverLanes);
    editor_.try_apply({Kind::TensorCore, {down.own, across.own, step}});
    tuning_.move_inside({block});
    tuning_.assign(block, Kind::Unroll);
  }

  void use_registers(UnitLoops down, UnitLoops across, int64_t block) {
    // Shared memory serves 16-byte loads twice as fast if lanes read alike in pairs, one or two apart.
    const Ints lanes{down.lanes, across.lanes, tuning_.try_split(down.lanes, 2)};
    tuning_.move_inside(lanes);
    for (const int64_t id : lanes) tuning_.assign(id, Kind::OverLanes);
    tuning_.assign(down.own, Kind::Unroll);
    tuning_.assign(across.own, Kind::Vectorize);
    const int64_t steps = tile_.block / tile_.depth_warps;
    // Four neighbours of a row are then one load from shared memory.
    const int64_t run = steps % 4 == 0 ? 4 : 1;
    tuning_.split_off(block, run, Kind::Unroll);
    const int64_t runs = tuning_.try_split(block, steps / run);
    tuning_.split_off(
        runs, steps <= kMostUnrolledSteps ? steps / run : std::gcd(steps, kMostUnrolledSteps / 2) / run,
        Kind::Unroll);
    tuning_.assign(block, Kind::OverWarps);
  }

  /// A stage that the schedule made is filled once for all the tiles that do not move it.
  void parallelize(const Ints& tiles) {
    for (const int64_t id : tiles) {
      const auto repeats = [&](UOp stage) { return !stage.depends_on(editor_.range(id)); };
      if (tuning_.extent(id) > 1 && std::ranges::any_of(row_stages(id), repeats)) return;
      tuning_.assign(id, Kind::Parallelize);
    }
  }

  UOps row_stages(int64_t any_loop) const {
    return nodes_where(find_all(editor_.binder(any_loop), Op::Stage), [&](UOp stage) {
      return !stage.free_ranges().empty() && std::ranges::count(earlier_, stage[0]) > 0;
    });
  }

  UOps operands_along(int64_t side, int64_t block) const {
    const UOp fold = editor_.binder(block);
    return nodes_where(fold ? factors_of(fold) : UOps(), [&](UOp access) {
      if (access.op() != Op::Index) return false;
      const bool is_near = access[0].op() == Op::Stage && !access[0].free_ranges().empty();
      return !is_near && access.depends_on(editor_.range(side));
    });
  }

  bool is_contiguous(UOp access, int64_t id) const {
    return editor_.range(id) && stride_of(access, editor_.range(id), editor_.context()) == 1;
  }

  /// Lays out each constant operand tile by tile, unless its rows can be copied as they are.
  void pack_constants(const Ints& tiles, int64_t side, int64_t block) {
    for (const UOp access : operands_along(side, block)) {
      if (!reads_constant(access, tuning_.constant) || is_contiguous(access, side) ||
          (uses_mma_ && is_contiguous(access, block)))
        continue;
      Ints whole = ids_of(access.free_ranges());
      const auto rank = [&](int64_t id) {
        return std::tuple(id == side, id == block, std::ranges::find(tiles, id) - tiles.begin());
      };
      std::ranges::stable_sort(whole, {}, rank);
      pack_operand(editor_, access, whole);
    }
  }

  /// The loops of the stage's fill then take the places of the tile's rows and columns.
  void stage_results(int64_t& rows, int64_t& columns) {
    const Ints fill = stage_tile(tuning_, editor_.binder(rows)[0][1], {rows, columns}, Kind::Pad);
    if (fill.size() != 2) return;
    spread_fill(tuning_, {rows, columns}, aligned_run(editor_.binder(rows)[0][0], columns), tile_.warps());
    rows = fill[0];
    columns = fill[1];
  }

  /// Gives whether the fold has one along this side.
  bool stage_inner_product(int64_t side, int64_t block) {
    const UOp product = editor_.binder(block) ? inner_product(editor_.binder(block)) : UOp();
    if (!product || !product.depends_on(editor_.range(side))) return false;
    tile_inner_product(tuning_, product, uses_mma_ ? Ints{side, block} : Ints{block, side}, tile_.warps());
    return true;
  }

  /// A tile's rows run as its source's do, so that they are plain copies. Gives whether they all run along
  /// the side.
  bool stage_operands(const Ints& tiles, int64_t side, int64_t block) {
    pack_constants(tiles, side, block);
    bool along_side = !operands_along(side, block).empty();
    // Each stage renames what comes after it, so the accesses are looked up afresh.
    for (size_t left = operands_along(side, block).size(); left > 0; --left) {
      const UOps accesses = operands_along(side, block);
      if (accesses.empty()) break;
      const bool by_terms = !is_contiguous(accesses[0], side) && is_contiguous(accesses[0], block);
      const int64_t vector = aligned_run(accesses[0], by_terms ? block : side);
      const UOps loads = find_all(editor_.binder(block), Op::Load);
      const UOp value = *std::ranges::find(loads, accesses[0], [](UOp load) { return load[0]; });
      const Ints fill = stage_tile(tuning_, value, by_terms ? Ints{side, block} : Ints{block, side},
                                   by_terms || uses_mma_ ? std::optional(Kind::Swizzle) : std::nullopt);
      along_side &= !by_terms;
      if (!fill.empty()) spread_fill(tuning_, fill, vector, tile_.warps());
    }
    return along_side;
  }

  /// How many neighbours along the loop one instruction can load.
  int64_t aligned_run(UOp access, int64_t id) const {
    if (!is_contiguous(access, id)) return 1;
    const NodeMap at_start{{editor_.range(id), access.graph().index(0)}};
    const Facts start = editor_.context().simplify(substitute(flat_offset(access), at_start)).facts();
    int64_t count = std::min(tuning_.target().vector_bytes / byte_size(access.dtype()), 8);
    while (tuning_.extent(id) % count != 0 ||
           (start.is_point() ? start.lo % count != 0
                             : start.modulus % count != 0 || start.remainder % count != 0))
      count /= 2;
    return count;
  }

  Tuning& tuning_;
  KernelEditor& editor_;
  GroupTile tile_;
  bool uses_mma_;
  UOps earlier_;  ///< the buffers of the stages that are not its own
};

}  // namespace

int64_t tile_over_warps(Tuning& tuning, UOp nest, int64_t warps) {
  const UOp kernel = tuning.editor.kernel();
  const UOp fold = contraction_in(nest) ? contraction_in(nest) : fold_of_product_in(nest);
  const auto is_serial = [](UOp range) { return range.role() == Role::Serial; };
  if (!fold || !std::ranges::all_of(nest.bound_ranges(), is_serial) ||
      !std::ranges::all_of(fold.bound_ranges(), is_serial) ||
      std::ranges::any_of(nest.free_ranges(), is_thread, &UOp::role) || trip_count(fold.bound_ranges()) < 2)
    return 0;
  std::optional<Product> product = product_in(nest, fold, tuning);
  if (!product) return tile_reduced_product(tuning, nest);
  const Target& target = tuning.target();
  const bool is_top = std::ranges::count(kernel.sources(), nest) > 0;
  product->shape.may_split = is_top && product->shape.may_reorder && tuning.may_add_kernels &&
                             find_all(nest, Op::Stage).empty() && !reads_result(fold);
  double staged = 0;
  for (const UOp stage : find_all(kernel, Op::Stage))
    staged += stage.free_ranges().empty() ? 0 : static_cast<double>(byte_count(stage) * slots_of(stage));
  const TileBudget budget{is_top ? target.cores : 1,
                          target.shared_bytes - static_cast<int64_t>(std::min(staged, 1e9)), warps};
  const std::vector<GroupTile> tiles = cheapest_group_tiles(product->shape, budget);
  if (tiles.empty()) return 0;
  const GroupTile tile = tuning.decisions.among(tiles);
  if (tile.parts > 1) {
    split_between_groups(tuning, product->terms,
                         round_up(ceil_div(product->shape.depth, tile.parts), tile.block));
    return 0;
  }
  Tiler(tuning, tile, product->shape.uses_mma).run(*product, is_top);
  return tile.warps();
}

}  // namespace tenet
