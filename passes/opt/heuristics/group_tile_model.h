#pragma once

// Which tile a group of threads should take of a matrix product.

#include <vector>

#include "passes/target.h"

namespace tenet {

/// A lane's results along one side of a warp's unit, and the lanes along each side, with no tensor core.
inline constexpr int64_t kUnitResults = 4;
inline constexpr int64_t kRowLanes = 4;
inline constexpr int64_t kColumnLanes = 8;

/// One side of a group's tile, from the outside in.
struct TileSide {
  int64_t warps;
  int64_t copies;  ///< of a warp's unit
  int64_t unit;

  int64_t size() const { return warps * copies * unit; }
};

struct GroupTile {
  TileSide rows;
  TileSide columns;
  int64_t depth_warps = 1;      ///< that share the terms of each result
  int64_t block = 1;            ///< the terms that it stages at a time
  int64_t slots = 1;            ///< the blocks that it holds at once
  int64_t parts = 1;            ///< the groups that share the terms of each result
  bool stages_results = false;  ///< so that each thread can store neighbours together

  int64_t warps() const { return rows.warps * columns.warps * depth_warps; }
};

struct ProductShape {
  int64_t batch = 1;
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t depth = 1;
  int64_t operand_bytes = 4;  ///< of one element
  int64_t result_bytes = 4;
  bool stores_halves = false;
  bool uses_mma = false;
  bool may_reorder = false;
  bool may_split = false;   ///< between groups
  int64_t inner_depth = 0;  ///< of the inner product that is one of its operands, if any
};

/// What the tiles of one product may take.
struct TileBudget {
  int64_t cores;
  int64_t shared_bytes;
  /// Of an inner product, which has the warps of the fold around it, and leaves the pipeline to that.
  int64_t warps = 0;
};

/// The best few, cheapest first.
std::vector<GroupTile> cheapest_group_tiles(const ProductShape& product, const TileBudget& budget);

/// For a reduction along the columns of a product: warps lie along its rows, and lanes along its columns.
GroupTile tile_to_reduce(const ProductShape& product, const TileBudget& budget);

}  // namespace tenet
