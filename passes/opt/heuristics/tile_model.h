#pragma once

// Chooses how to tile a contraction: a fold whose operands are shared between results. Nothing here knows
// a matrix product from a convolution.

#include "passes/context.h"

namespace tenet {

/// Vectors run along one loop of the results (the columns), and a few trips of another (the rows) are
/// unrolled, so that every value loaded feeds several accumulators.
struct Tile {
  UOp column_loop;
  UOp row_loop;  ///< may be null
  int64_t lanes = 1;
  int64_t vectors = 1;
  int64_t rows = 1;
  /// A panel is what the vector operands hold for this many neighbouring tiles. It stays in cache while
  /// every row passes over it.
  int64_t tiles_per_panel = 1;
  /// The loops of the results, other than the columns, that select a panel.
  UOps panel_loops;
  /// The buffers to copy into tile order: a panel at a time, or whole before the kernel starts.
  UOps packed_by_panel;
  UOps packed_ahead;
  /// Whether the next panel is to be fetched while this one is in use.
  bool prefetches = false;
};

struct Contraction {
  UOp nest;
  UOp fold;
  /// The loops that have to stay around the tiling: the nest's `staging_loops`, and any that enclose it.
  UOps outer_loops;
  /// The nest's other loops.
  UOps loops;
};

/// The few cheapest tiles, best first. There are none if no loop suits the columns.
std::vector<Tile> cheapest_tiles(const Contraction& contraction, const std::vector<bool>& constant,
                                 PassContext& context);

}  // namespace tenet
