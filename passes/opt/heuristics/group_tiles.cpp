// Any contraction as a matrix product: the loops that one operand uses are merged into rows, those that the
// other uses into columns, and the fold's into a depth. So a convolution needs no copy of its patches.

#include <algorithm>
#include <cmath>

#include "passes/accesses.h"
#include "passes/codegen/tensor_cores.h"
#include "passes/kernel.h"
#include "passes/opt/heuristics/groups.h"

namespace tenet {
namespace {

using Kind = Action::Kind;

constexpr double kLeastSide = 4;
constexpr double kLeastArea = 128;
constexpr int64_t kSchedulers = 4;
constexpr size_t kTileOptions = 6;

/// One side of a group's tile, from the outside in. `first` and `second` are the loops of a warp's unit:
/// lanes and then registers, except in the rows of a tensor core.
struct Side {
  int64_t warps;
  int64_t copies;
  int64_t first;
  int64_t second;

  int64_t size() const { return warps * copies * first * second; }
};

struct GroupTile {
  Side rows;
  Side columns;

  int64_t warps() const { return rows.warps * columns.warps; }
};

struct Product {
  Ints outer;  ///< of the nest, outside the rows and columns
  Ints rows;
  Ints columns;
  double outer_trips = 1;
  double row_count = 1;
  double column_count = 1;
};

std::optional<Product> product_in(UOp nest, UOp fold, PassContext& context) {
  const UOps accesses = streamed_accesses(fold);
  const auto users = [&](UOp range) {
    std::vector<bool> uses;
    for (const UOp access : accesses) uses.push_back(access.depends_on(range));
    return uses;
  };
  const UOps candidates =
      nodes_where(nest.bound_ranges().subspan(staging_loops(nest).size()),
                  [&](UOp range) { return std::ranges::count(users(range), true) % accesses.size() != 0; });
  if (candidates.empty() || nest[0].op() != Op::Store) return std::nullopt;
  // Neighbouring lanes take neighbouring columns, so the result should have those together.
  const UOp innermost = std::ranges::min(candidates, {}, [&](UOp range) {
    return std::abs(stride_of(nest[0][0], range, context).value_or(kMaxElements));
  });
  std::vector<bool> of_rows = users(innermost);
  of_rows.flip();

  Product product;
  for (const UOp range : nest.bound_ranges()) {
    const bool is_free = std::ranges::count(candidates, range) > 0;
    const bool is_column = is_free && users(range) == users(innermost);
    const bool is_row = is_free && users(range) == of_rows;
    (is_column ? product.columns : is_row ? product.rows : product.outer).push_back(range_id(range));
    (is_column ? product.column_count
     : is_row  ? product.row_count
               : product.outer_trips) *= static_cast<double>(range.extent());
  }
  std::ranges::stable_partition(product.columns, [&](int64_t id) { return id != range_id(innermost); });
  // Many small products fill the threads better than they would the tiles.
  const bool is_small =
      product.row_count * product.column_count < kLeastArea && product.outer_trips > kWarpLanes;
  if (is_small || std::min(product.row_count, product.column_count) < kLeastSide) return std::nullopt;
  return product;
}

/// Cheapest first. `cores` share the tiles.
std::vector<GroupTile> tiles_for(const Product& product, bool uses_mma, DType type, int cores) {
  std::vector<GroupTile> tiles;
  const int64_t most_copies = uses_mma ? 4 : byte_size(type) == 4 ? 2 : 1;
  for (const int64_t row_warps : {1, 2, 4}) {
    for (const int64_t column_warps : {1, 2, 4}) {
      for (int64_t down = 1; down <= most_copies && row_warps * column_warps <= 8; down *= 2) {
        for (int64_t across = 1; across <= most_copies; across *= 2) {
          tiles.push_back(uses_mma ? GroupTile{{row_warps, down, 2, 8}, {column_warps, across, 4, 2}}
                                   : GroupTile{{row_warps, down, 4, 4}, {column_warps, across, 8, 4}});
        }
      }
    }
  }
  // Half of a side may be idle only if it cannot be halved.
  const auto is_wasteful = [](const Side& side, double count) {
    return side.warps * side.copies > 1 && static_cast<double>(side.size()) >= 2 * count;
  };
  std::erase_if(tiles, [&](const GroupTile& tile) {
    return is_wasteful(tile.rows, product.row_count) || is_wasteful(tile.columns, product.column_count);
  });
  // In instructions of one scheduler, for each term. A lone warp on a scheduler often waits.
  const auto cost = [&](const GroupTile& tile) {
    const auto& [rows, columns] = tile;
    const auto steps = static_cast<double>(rows.copies * columns.copies);
    const auto loads = static_cast<double>(rows.copies + columns.copies);
    const double of_warp = uses_mma ? steps / 2 + loads / 2 : 16 * steps + 4 * loads;
    const double of_fills = static_cast<double>(rows.size() + columns.size()) / (uses_mma ? 16 : 4);
    const double count = product.outer_trips *
                         std::ceil(product.row_count / static_cast<double>(rows.size())) *
                         std::ceil(product.column_count / static_cast<double>(columns.size()));
    const double rounds = std::ceil(count / cores);
    const auto warps = static_cast<double>(tile.warps());
    const double together = cores == 1 ? warps : warps * rounds;
    return rounds * (of_warp * warps + of_fills) / std::min(together / 2, double{kSchedulers});
  };
  std::ranges::stable_sort(tiles, {}, cost);
  tiles.resize(std::min(tiles.size(), kTileOptions));
  return tiles;
}

/// The terms that a group stages at a time. A divisor leaves no gates among the steps.
int64_t block_depth(int64_t depth, bool uses_mma) {
  if (uses_mma) return depth % (2 * kMatrixDepth) == 0 ? 2 * kMatrixDepth : kMatrixDepth;
  for (const int64_t size : {16, 8, 12, 18, 9, 10, 14, 15, 7, 6, 11, 13, 5, 4}) {
    if (depth % size == 0) return size;
  }
  return std::min<int64_t>(depth, 8);
}

class Tiler {
 public:
  Tiler(Tuning& tuning, const GroupTile& tile, bool uses_mma)
      : tuning_(tuning), editor_(tuning.editor), tile_(tile), uses_mma_(uses_mma) {}

  void run(const Product& product, const Ints& terms, bool is_top) {
    for (const Ints* part : {&product.outer, &product.rows, &product.columns}) tuning_.move_inside(*part);
    Ints tiles = product.outer;
    tiles.insert(tiles.end(), {tuning_.merge(product.rows), tuning_.merge(product.columns)});
    const int64_t rows = tuning_.try_split(product.rows[0], tile_.rows.size());
    const int64_t columns = tuning_.try_split(product.columns[0], tile_.columns.size());
    tuning_.move_inside({rows, columns});

    const int64_t depth = tuning_.merge(terms);
    const int64_t block = tuning_.try_split(depth, block_depth(tuning_.extent(depth), uses_mma_));
    const int64_t step = uses_mma_ ? tuning_.try_split(block, kMatrixDepth) : kNoLoop;
    tiles.push_back(depth);
    for (const int64_t side : {rows, columns}) stage_operands(tiles, side, block, step, side == columns);
    tiles.pop_back();

    const Ints down = split_side(rows, tile_.rows);
    const Ints across = split_side(columns, tile_.columns);
    tuning_.assign(down[uses_mma_ ? 1 : 0], Kind::OverLanes);
    tuning_.assign(across[0], Kind::OverLanes);
    if (uses_mma_) {
      editor_.try_apply({Kind::TensorCore, {down[0], across[1], step}});
    } else {
      tuning_.assign(down[1], Kind::Unroll);
      tuning_.assign(across[1], Kind::Vectorize);
      // Four neighbours of a row are then one load from shared memory.
      if (tuning_.extent(block) % 4 == 0) tuning_.split_off(block, 4, Kind::Unroll);
    }
    if (is_top) parallelize(tiles);
  }

 private:
  /// Gives `first` and `second`.
  Ints split_side(int64_t id, const Side& side) {
    const int64_t second = tuning_.try_split(id, side.second);
    const int64_t first = tuning_.try_split(id, side.first);
    tuning_.split_off(id, side.copies, Kind::Unroll);
    tuning_.assign(id, Kind::OverWarps);
    return {first, second};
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
      return !stage.free_ranges().empty() && std::ranges::count(staged_, stage[0]) == 0;
    });
  }

  UOps operands_along(int64_t side, int64_t block) const {
    const UOp fold = editor_.binder(block);
    return nodes_where(fold ? streamed_accesses(fold) : UOps(), [&](UOp access) {
      const bool is_near = access[0].op() == Op::Stage && !access[0].free_ranges().empty();
      return !is_near && access.depends_on(editor_.range(side));
    });
  }

  bool is_contiguous(UOp access, int64_t id) const {
    return editor_.range(id) && stride_of(access, editor_.range(id), editor_.context()) == 1;
  }

  void stage_operands(const Ints& tiles, int64_t side, int64_t block, int64_t step, bool has_vectors) {
    const auto layout_for = [&](UOp access) {
      if (uses_mma_) return Ints{block, side, step};
      return !has_vectors && is_contiguous(access, block) ? Ints{side, block} : Ints{block, side};
    };
    for (const UOp access : operands_along(side, block)) {
      const Ints layout = layout_for(access);
      if (!reads_constant(access, tuning_.constant) || is_contiguous(access, layout.back())) continue;
      Ints whole = ids_of(access.free_ranges());
      const auto rank = [&](int64_t id) {
        const auto found = std::ranges::find(layout, id);
        return std::pair(found == layout.end() ? -1 : found - layout.begin(),
                         std::ranges::find(tiles, id) - tiles.begin());
      };
      std::ranges::stable_sort(whole, {}, rank);
      pack_operand(editor_, access, whole);
    }
    // Each stage renames what comes after it, so the accesses are looked up afresh.
    for (size_t left = operands_along(side, block).size(); left > 0; --left) {
      const UOps accesses = operands_along(side, block);
      if (accesses.empty()) return;
      const int64_t first = range_id(FreshIds(editor_.kernel()).range(1));
      pack_operand(editor_, accesses[0], layout_for(accesses[0]));
      for (const UOp stage : find_all(editor_.kernel(), Op::Stage)) {
        if (std::ranges::count(stage[1].bound_ranges(), first, range_id) == 0) continue;
        staged_.push_back(stage[0]);
        spread_fill(stage[1]);
      }
    }
  }

  /// Vectors follow the source. Lanes do too, unless they would then all store to one bank.
  void spread_fill(UOp fill) {
    const UOp source = fill[0][1].op() == Op::Load ? fill[0][1][0] : UOp();
    Ints order = ids_of(fill.bound_ranges());
    const auto stride = [&](int64_t id) {
      return source ? stride_of(source, editor_.range(id), editor_.context()).value_or(0) : 0;
    };
    const auto contiguous = std::ranges::find(order, 1, stride);
    if (contiguous != order.end()) {
      const int64_t id = *contiguous;
      int64_t vector = std::min(tuning_.target().vector_bytes / byte_size(source.dtype()), 8);
      while (tuning_.extent(id) % vector != 0) vector /= 2;
      std::stable_sort(order.begin(), order.end() - 1,
                       [&](int64_t a, int64_t b) { return stride(a) > stride(b); });
      tuning_.split_off(id, vector, Kind::Vectorize);
    }
    tuning_.move_outside(order);
    const int64_t all = tuning_.merge(order);
    tuning_.split_off(all, kWarpLanes, Kind::OverLanes);
    tuning_.split_off(all, tile_.warps(), Kind::OverWarps);
    if (tuning_.extent(all) <= 4) tuning_.assign(all, Kind::Unroll);
  }

  Tuning& tuning_;
  KernelEditor& editor_;
  GroupTile tile_;
  bool uses_mma_;
  UOps staged_;  ///< the buffers of the operands' tiles
};

}  // namespace

int64_t tile_over_warps(Tuning& tuning, UOp nest) {
  PassContext& context = tuning.editor.context();
  const UOp fold = contraction_in(nest);
  const auto is_serial = [](UOp range) { return range.role() == Role::Serial; };
  if (!fold || !std::ranges::all_of(nest.bound_ranges(), is_serial) ||
      !std::ranges::all_of(fold.bound_ranges(), is_serial) ||
      std::ranges::any_of(nest.free_ranges(), is_thread, &UOp::role) || trip_count(fold.bound_ranges()) < 2)
    return 0;
  const std::optional<Product> product = product_in(nest, fold, context);
  if (!product) return 0;
  const bool uses_mma =
      half_of_operands(fold) && is_offered(Kind::TensorCore, tuning.target(), context.licences());
  const bool is_top = std::ranges::count(tuning.editor.kernel().sources(), nest) > 0;
  const GroupTile tile =
      tuning.decisions.among(tiles_for(*product, uses_mma, fold.dtype(), is_top ? tuning.target().cores : 1));
  Tiler(tuning, tile, uses_mma).run(*product, ids_of(fold.bound_ranges()), is_top);
  return tile.warps();
}

}  // namespace tenet
