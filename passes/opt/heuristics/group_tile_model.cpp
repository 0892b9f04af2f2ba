// Costs are cycles of one multiprocessor. The constants are estimates for an H100.

#include "passes/opt/heuristics/group_tile_model.h"

#include <algorithm>
#include <cmath>

#include "ir/eval/arithmetic.h"
#include "passes/codegen/tensor_cores.h"
#include "passes/opt/banks.h"

namespace tenet {
namespace {

constexpr size_t kTileOptions = 8;
constexpr int64_t kMostTileWarps = 8;

constexpr double kSchedulers = 4;
constexpr double kRegisters = 65'536;
constexpr double kMmaCycles = 6.5;
constexpr double kSharedBytesPerCycle = 128;
/// From the last cache, while every multiprocessor asks.
constexpr double kBytesPerCycle = 30;
constexpr double kLoadCycles = 700;
constexpr double kBarrierCycles = 80;
constexpr double kLaunchCycles = 4500;
/// Of the work that could in theory overlap with longer work.
constexpr double kUnhiddenShare = 0.35;
/// A launch that leaves more of the multiprocessors idle than this counts as slower.
constexpr double kMostIdleShare = 0.24;

double as_real(int64_t count) { return static_cast<double>(count); }

/// The terms that a warp takes from each block. A divisor leaves no masks among the steps.
int64_t steps_in_block(int64_t depth, int64_t wanted, bool uses_mma) {
  const int64_t least = uses_mma ? kMatrixDepth : 4;
  for (const int64_t unit : {least, uses_mma ? least : 1}) {
    for (int64_t steps = wanted; steps >= std::max(least, wanted / 4); steps -= unit) {
      if (depth % steps == 0) return steps;
    }
  }
  return std::min(round_up(depth, uses_mma ? kMatrixDepth : 1), wanted);
}

/// With the tiles of its operands, of which the columns' has two slots.
int64_t inner_product_bytes(int64_t rows, int64_t columns, int64_t depth, const ProductShape& product) {
  return (rows + kPadding) * (columns + kPadding) * product.result_bytes +
         (rows + 2 * columns) * round_up(depth, kMatrixDepth) * product.operand_bytes;
}

int64_t shared_bytes_of(const GroupTile& tile, const ProductShape& product) {
  const int64_t rows = tile.rows.size();
  const int64_t columns = tile.columns.size();
  const int64_t term_bytes = tile.block * tile.slots * product.operand_bytes;
  if (product.inner_depth > 0)
    return inner_product_bytes(rows, tile.block, product.inner_depth, product) + columns * term_bytes;
  const int64_t totals = tile.depth_warps > 1  ? tile.depth_warps * rows * columns * product.result_bytes
                         : tile.stages_results ? rows * (columns + kPadding) * byte_size(DType::F16)
                                               : 0;
  return (rows + columns) * term_bytes + totals;
}

double groups_of(const GroupTile& tile, const ProductShape& product) {
  return as_real(product.batch) * as_real(ceil_div(product.rows, tile.rows.size())) *
         as_real(ceil_div(product.columns, tile.columns.size())) * as_real(tile.parts);
}

/// How many groups a multiprocessor could hold at once.
double most_resident(const GroupTile& tile, const ProductShape& product, const TileBudget& budget) {
  constexpr double kOtherRegisters = 64;
  const double totals =
      as_real(tile.rows.size() * tile.columns.size() * tile.depth_warps * product.result_bytes) / 4;
  const double registers = totals + kOtherRegisters * as_real(tile.warps() * kWarpLanes);
  const double by_memory = as_real(budget.shared_bytes) / as_real(shared_bytes_of(tile, product));
  return std::max(1.0, std::floor(std::min(kRegisters / registers, by_memory)));
}

/// The schedulers, shared memory and the last cache work side by side.
double cycles_of_term(const GroupTile& tile, const ProductShape& product, double warps_at_once) {
  const double down = as_real(tile.rows.copies);
  const double across = as_real(tile.columns.copies);
  const double warps = as_real(tile.rows.warps * tile.columns.warps);
  const double bytes = as_real((tile.rows.size() + tile.columns.size()) * product.operand_bytes);
  const double issued = product.uses_mma
                            ? down * across * kMmaCycles / kMatrixDepth
                            : kUnitResults * kUnitResults * down * across + 1.5 * (down + across);
  const double passes = product.uses_mma ? (4 * down + 2 * across) / kMatrixDepth : 2.5 * (down + across);
  // A scheduler with few warps often finds them all waiting.
  const double on_each = std::max(1.0, warps_at_once / kSchedulers);
  const double busy = std::min(warps_at_once, kSchedulers) * on_each / (on_each + 0.25);
  const double shared = warps * passes + bytes / kSharedBytesPerCycle;
  const double math = (warps * issued + bytes / 64) / busy;
  const double longest = std::max({math, shared, bytes / kBytesPerCycle});
  return longest + kUnhiddenShare * (math + shared + bytes / kBytesPerCycle - longest);
}

double cycles_of(const GroupTile& tile, const ProductShape& product, const TileBudget& budget) {
  const double groups = groups_of(tile, product);
  const double rounds = std::ceil(groups / as_real(budget.cores));
  const double resident = budget.cores == 1 ? 1 : std::min(rounds, most_resident(tile, product, budget));
  const double work = as_real(tile.block) * cycles_of_term(tile, product, as_real(tile.warps()) * resident);
  const double barriers = (product.inner_depth > 0 ? 8 : 1) * kBarrierCycles / resident;
  const double waiting =
      tile.slots == 1 ? work + kLoadCycles / resident : kLoadCycles / resident / as_real(tile.slots - 1);
  const double blocks = as_real(ceil_div(ceil_div(product.depth, tile.parts), tile.block));

  const double results = as_real(tile.rows.size() * tile.columns.size() * product.result_bytes);
  // Unstaged, a tensor core's halves fill only half of each sector, and so cost as much as its totals would.
  const double stores = tile.stages_results ? 0.5 : tile.parts > 1 ? 2 : 1;
  const double exchanges = tile.depth_warps > 1  ? as_real(tile.depth_warps * (tile.depth_warps + 1))
                           : tile.stages_results ? 1
                                                 : 0;
  const double ending = results * (1.5 * stores / kBytesPerCycle + exchanges / kSharedBytesPerCycle);
  const double cycles =
      rounds * (blocks * (std::max(work, waiting) + barriers) + ending + kLoadCycles / resident);
  return cycles + (tile.parts > 1 ? kLaunchCycles : 0);
}

std::vector<TileSide> sides_of(int64_t count, int64_t unit, int64_t most_copies) {
  std::vector<TileSide> sides;
  for (const int64_t warps : {1, 2, 4}) {
    for (int64_t copies = 1; copies <= most_copies; copies *= 2) {
      // Half of a side may be idle only if it cannot be halved.
      if (warps * copies == 1 || warps * copies * unit < 2 * count) sides.push_back({warps, copies, unit});
    }
  }
  return sides;
}

/// Adds each way to go through the terms of one part.
void add_blocks(GroupTile tile, const ProductShape& product, std::vector<GroupTile>& tiles) {
  for (const int64_t wanted :
       product.uses_mma ? std::array{64, 32} : std::array{tile.depth_warps > 1 ? 8 : 32, 16}) {
    const int64_t depth = ceil_div(product.depth, tile.parts * tile.depth_warps);
    if (tile.parts * tile.depth_warps > 1 && depth < wanted) continue;
    tile.block = tile.depth_warps * steps_in_block(depth, wanted, product.uses_mma);
    const int64_t blocks = ceil_div(product.depth, tile.parts * tile.block);
    for (tile.slots = std::min<int64_t>(blocks, 2); tile.slots <= std::min<int64_t>(blocks, 4);
         ++tile.slots) {
      tiles.push_back(tile);
      if (!product.uses_mma || !product.stores_halves || tile.parts > 1) continue;
      tiles.emplace_back(tile).stages_results = true;
    }
  }
}

/// Adds each way to go through the depth with these sides.
void add_depths(GroupTile tile, const ProductShape& product, const TileBudget& budget,
                std::vector<GroupTile>& tiles) {
  if (budget.warps > 0) {
    tile.block = round_up(product.depth, product.uses_mma ? kMatrixDepth : 1);
    if (tile.warps() <= budget.warps) tiles.push_back(tile);
  } else if (product.inner_depth > 0) {
    tile.slots = 2;
    // Each tile along the columns would compute the inner product again.
    for (tile.block = 64; tile.block >= kMatrixDepth && tile.columns.size() >= product.columns;
         tile.block /= 2)
      tiles.push_back(tile);
  } else {
    const int64_t most_warps =
        tile.warps() == 1 && product.may_reorder && !product.uses_mma ? kMostTileWarps : 1;
    const bool may_split = product.may_split && groups_of(tile, product) < as_real(budget.cores);
    for (const int64_t parts : {1, 2, 3, 4, 6, 8, 9, 12, 16, 32, 64, 128}) {
      tile.parts = parts;
      for (tile.depth_warps = 1; tile.depth_warps <= most_warps; tile.depth_warps *= 2)
        add_blocks(tile, product, tiles);
      if (!may_split) break;
    }
  }
}

}  // namespace

std::vector<GroupTile> cheapest_group_tiles(const ProductShape& product, const TileBudget& budget) {
  const bool uses_mma = product.uses_mma;
  const int64_t most_copies = uses_mma ? 4 : product.result_bytes <= 4 ? 2 : 1;
  std::vector<GroupTile> tiles;
  for (const TileSide& rows : sides_of(product.rows, uses_mma ? 16 : kRowLanes * kUnitResults, most_copies)) {
    for (const TileSide& columns : sides_of(product.columns, uses_mma ? 8 : kColumnLanes * kUnitResults,
                                            uses_mma ? 2 * most_copies : most_copies)) {
      if (rows.warps * columns.warps <= kMostTileWarps) add_depths({rows, columns}, product, budget, tiles);
    }
  }
  const auto rank = [&](const GroupTile& tile) {
    const double idle = 1 - groups_of(tile, product) / as_real(budget.cores);
    return std::pair(std::max(shared_bytes_of(tile, product), budget.shared_bytes),
                     cycles_of(tile, product, budget) * (idle > kMostIdleShare ? 1.5 : 1));
  };
  std::ranges::stable_sort(tiles, {}, rank);
  tiles.resize(std::min(tiles.size(), kTileOptions));
  return tiles;
}

GroupTile tile_to_reduce(const ProductShape& product, const TileBudget& budget) {
  GroupTile tile{{kMostTileWarps, 8, 1}, {1, 4, kWarpLanes}};
  const auto fits = [&] {
    return inner_product_bytes(tile.rows.size(), tile.columns.size(), product.depth, product) <=
           budget.shared_bytes;
  };
  while (tile.rows.copies > 2 && groups_of(tile, product) < (1 - kMostIdleShare) * as_real(budget.cores))
    tile.rows.copies /= 2;
  while (!fits() && tile.columns.copies > 1) tile.columns.copies /= 2;
  while (!fits() && tile.rows.copies > 2) tile.rows.copies /= 2;
  return tile;
}

}  // namespace tenet
