#include "passes/opt/tile_model.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "ir/arithmetic.h"
#include "ir/traverse.h"
#include "passes/accesses.h"
#include "passes/kernel.h"
#include "passes/opt/heuristics.h"

namespace tenet {
namespace {

// A generic core: two multiply-adds and two loads a cycle, with four cycles of latency.
constexpr double kPorts = 2;
constexpr double kLatency = 4;
constexpr double kIssueWidth = 4;
constexpr double kCacheBytesPerCycle = 24;
constexpr double kMemoryBytesPerCycle = 8;
/// What it costs to start reading or writing at a new place, before the prefetcher follows.
constexpr double kStreamStartCycles = 40;
constexpr int64_t kMostVectors = 8;
/// Each row is an address stream, and the first-level cache has about this many ways.
constexpr int64_t kMostRows = 8;
/// This few rows cost little more than one, since the loads of the vector operand set the pace.
constexpr int64_t kMostIdleRows = 4;

/// The outermost loop of the nest that a size variable cuts short. It is likely a batch, and so often 1.
UOp batch_loop(UOp nest) {
  for (const UOp range : nest.bound_ranges()) {
    const auto cuts_short = [&](UOp test) {
      return has_flag(test.op(), Comparison) && test[0].dtype() == DType::Index && test.depends_on(range) &&
             !find_all(test, Op::Var).empty();
    };
    if (std::ranges::any_of(toposort(nest[0].sources().back()), cuts_short)) return range;
  }
  return {};
}

/// How one access meets a choice of columns.
struct Operand {
  UOp access;
  bool streams;  ///< moves with the fold's loops
  bool is_vector;
  bool is_contiguous;
  bool is_constant;  ///< known at compile time, at addresses that do not depend on the data
  double reads;      ///< distinct ones
};

struct Estimate {
  Tile tile;
  double cycles;
};

/// The full pieces and the tail of a length, each as its size and its count.
std::array<std::pair<int64_t, int64_t>, 2> pieces(int64_t length, int64_t size) {
  return {{{size, length / size}, {length % size, length % size == 0 ? 0 : 1}}};
}

/// Estimates the tiles whose columns are one given loop.
class TileModel {
 public:
  TileModel(UOp nest, UOp fold, UOp columns, const std::vector<bool>& constant, PassContext& context)
      : nest_(nest),
        fold_(fold),
        columns_(columns),
        batch_(batch_loop(nest)),
        target_(context.target()),
        lanes_(lanes_for(own_nodes(fold), target_)),
        depth_(trip_count(fold.bound_ranges())) {
    for (const UOp access : own_accesses(nest)) {
      operands_.push_back(
          {.access = access,
           .streams = depends_on_any(access, fold.bound_ranges()),
           .is_vector = access.depends_on(columns),
           .is_contiguous = stride_of(access, columns, context) == 1,
           .is_constant = reads_constant(access, constant) && find_all(access, Op::Load).empty(),
           .reads = trip_count(access.free_ranges())});
    }
    for (const UOp range : nest.bound_ranges()) {
      const auto selects = [&](const Operand& x) {
        return x.streams && x.is_vector && x.access.depends_on(range);
      };
      if (range != columns && std::ranges::any_of(operands_, selects)) panel_loops_.push_back(range);
    }
  }

  /// Whether the fold would get its vectors without gathering them.
  bool is_suitable() const {
    return fold_.depends_on(columns_) && std::ranges::all_of(operands_, [&](const Operand& x) {
             return !x.streams || !x.is_vector || x.is_contiguous || packs(x, 1);
           });
  }

  /// Replaces `best` with any tile that is cheaper.
  void improve(Estimate& best) const {
    for (int64_t vectors = std::min(kMostVectors, ceil_div(columns_.extent(), lanes_)); vectors >= 1;
         --vectors) {
      consider({columns_, {}, lanes_, vectors}, best);
      // Of equally cheap tiles the first wins, and an inner loop's rows lie closer together.
      for (const UOp rows : std::views::reverse(nest_.bound_ranges())) {
        if (rows == columns_ || !fold_.depends_on(rows)) continue;
        // Besides the accumulators, registers hold one row of vectors and one broadcast value.
        const int64_t most =
            std::min({most_rows(rows), rows.extent(), (target_.vector_registers - vectors - 1) / vectors});
        for (int64_t count = most; count >= 2; --count)
          consider({columns_, rows, lanes_, vectors, count}, best);
      }
    }
  }

 private:
  /// Rows of a batch may all be idle but one, so they are few, and the last resort.
  int64_t most_rows(UOp rows) const {
    if (rows != batch_) return kMostRows;
    const auto shares_vectors = [&](UOp other) {
      return other != rows && other != columns_ && other.extent() >= kMostIdleRows &&
             fold_.depends_on(other) && std::ranges::count(panel_loops_, other) == 0;
    };
    return std::ranges::any_of(nest_.bound_ranges(), shares_vectors) ? 1 : kMostIdleRows;
  }

  /// Whether copying an operand into tile order repays the copy.
  bool packs(const Operand& x, int64_t vectors) const {
    if (!x.streams || !x.is_vector) return false;
    const bool overlaps = x.reads > static_cast<double>(element_count(x.access[0].shape()));
    if (x.is_constant) return !overlaps;
    const double uses = trip_count(fold_.free_ranges()) * depth_ / x.reads;
    if (!x.is_contiguous) return uses > kMostRows;
    return uses > 4 * kMostRows && !overlaps && columns_.extent() > vectors * lanes_;
  }

  /// The bytes that one step of the fold loads for a tile, as vectors or as single values.
  double step_bytes(const Tile& tile, bool as_vectors) const {
    double bytes = 0;
    for (const Operand& x : operands_) {
      if (!x.streams || x.is_vector != as_vectors) continue;
      bytes += loads_of(x, tile) * (as_vectors ? target_.vector_bytes : byte_size(x.access.dtype()));
    }
    return bytes;
  }

  static double loads_of(const Operand& x, const Tile& tile) {
    return static_cast<double>((x.is_vector ? tile.vectors : 1) *
                               (x.access.depends_on(tile.row_loop) ? tile.rows : 1));
  }

  double step_cycles(const Tile& tile, int64_t full_vectors) const {
    double loads = 0;
    for (const Operand& x : operands_) {
      // A vector that is not packed usually straddles two cache lines.
      if (x.streams) loads += loads_of(x, tile) * (x.is_vector && !packs(x, full_vectors) ? 1.5 : 1);
    }
    const double vector_bytes = step_bytes(tile, true);
    const bool cached = vector_bytes * depth_ <= 0.75 * static_cast<double>(target_.l2_bytes);
    const double traffic = vector_bytes / (cached ? kCacheBytesPerCycle : kMemoryBytesPerCycle);
    const auto steps = static_cast<double>(tile.vectors * tile.rows);
    const double bound =
        std::max({kLatency, steps / kPorts, loads / kPorts, (steps + loads + 2) / kIssueWidth, traffic});
    // Of two tiles that both keep the multipliers busy, the one that moves less loses fewer cycles.
    return bound + 0.2 * (loads + 2) + 0.2 * traffic;
  }

  /// All the fold's steps, with this many vectors across the columns.
  double fold_cycles(const Tile& tile, int64_t all_vectors) const {
    const int64_t all_rows = tile.row_loop ? tile.row_loop.extent() : 1;
    double cycles = 0;
    for (const auto& [vectors, across] : pieces(all_vectors, tile.vectors)) {
      for (const auto& [rows, down] : pieces(all_rows, tile.rows)) {
        cycles += static_cast<double>(across * down) *
                  step_cycles({columns_, tile.row_loop, lanes_, vectors, rows}, tile.vectors);
      }
    }
    return cycles * depth_ * trip_count(nest_.bound_ranges()) /
           static_cast<double>(columns_.extent() * all_rows);
  }

  /// Packing at run time, and the loads and the store that follow the fold.
  double copy_cycles(const Tile& tile) const {
    double cycles = 0;
    for (const Operand& x : operands_) {
      const bool copied = x.streams ? packs(x, tile.vectors) && !x.is_constant : x.is_vector;
      if (copied)
        cycles += x.reads * (x.is_contiguous ? 2.0 / static_cast<double>(lanes_) : kGatherCyclesPerLane);
    }
    return cycles;
  }

  void consider(const Tile& tile, Estimate& best) const {
    const int64_t all_vectors = ceil_div(columns_.extent(), lanes_);
    const int64_t tiles = ceil_div(all_vectors, tile.vectors);
    const auto unpacked = [&](const Operand& x) {
      return x.streams && x.is_vector && !packs(x, tile.vectors);
    };
    const auto copied = [&](const Operand& x) { return packs(x, tile.vectors) && !x.is_constant; };
    const double half_cache = static_cast<double>(target_.l2_bytes) / 2;
    const double tile_bytes = step_bytes(tile, true) * depth_;
    const double row_tiles =
        trip_count(nest_.bound_ranges()) / static_cast<double>(columns_.extent() * tile.rows);
    // Each panel brings a pass over the other operands, which is free only if they stay in cache.
    const double row_bytes = step_bytes(tile, false) * depth_;
    const bool rows_cached = row_bytes * row_tiles / trip_count(panel_loops_) <= half_cache;
    const double visit_cycles = (rows_cached ? 0 : row_bytes / kMemoryBytesPerCycle) +
                                static_cast<double>(tile.rows) * kStreamStartCycles;

    for (int64_t count = 1; count <= tiles; ++count) {
      const bool fits = static_cast<double>(count) * tile_bytes <= half_cache;
      if (count > 1 && (!fits || std::ranges::any_of(operands_, unpacked))) break;
      const int64_t panels_across = ceil_div(tiles, count);
      // Peeling trims a lone last tile, but the last of several is computed whole.
      double cycles = fold_cycles(tile, count == 1 ? all_vectors : panels_across * count * tile.vectors) +
                      copy_cycles(tile) + row_tiles * static_cast<double>(panels_across) * visit_cycles;
      // A task that packs a panel takes all its rows. Too few such tasks cannot keep every core busy.
      const double panels = trip_count(panel_loops_) * static_cast<double>(panels_across);
      const bool shared = worth_sharing(cycles, target_) && std::ranges::any_of(operands_, copied);
      const bool ahead = shared && panels < 4 * target_.cores;
      if (ahead) cycles += 2 * panels * static_cast<double>(count) * tile_bytes / kMemoryBytesPerCycle;
      if (shared && !ahead) cycles *= std::ceil(panels / target_.cores) * target_.cores / panels;
      if (cycles < best.cycles) best = {completed(tile, count, ahead), cycles};
    }
  }

  Tile completed(Tile tile, int64_t tiles_per_panel, bool packs_ahead) const {
    tile.tiles_per_panel = tiles_per_panel;
    tile.panel_loops = panel_loops_;
    for (const Operand& x : operands_) {
      if (!packs(x, tile.vectors)) continue;
      (packs_ahead || x.is_constant ? tile.packed_ahead : tile.packed_by_panel).push_back(x.access[0]);
    }
    return tile;
  }

  UOp nest_;
  UOp fold_;
  UOp columns_;
  UOp batch_;
  const Target& target_;
  int64_t lanes_;
  double depth_;
  std::vector<Operand> operands_;
  UOps panel_loops_;
};

}  // namespace

std::optional<Tile> choose_tile(UOp nest, UOp fold, const std::vector<bool>& constant, PassContext& context) {
  Estimate best{{}, HUGE_VAL};
  UOps choices(nest.bound_ranges().begin(), nest.bound_ranges().end());
  // The lanes along a batch would be as idle as its rows.
  std::erase(choices, batch_loop(nest));
  for (const UOp columns : choices) {
    const TileModel model(nest, fold, columns, constant, context);
    if (model.is_suitable()) model.improve(best);
  }
  // A tile that is mostly empty lanes loses to vectors along the fold.
  const double untiled_cycles = 2 * trip_count(nest.bound_ranges()) * trip_count(fold.bound_ranges());
  return best.cycles < untiled_cycles ? std::optional(best.tile) : std::nullopt;
}

}  // namespace tenet
