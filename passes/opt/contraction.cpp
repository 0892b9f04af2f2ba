// Tiles a contraction: a fold whose operands are shared between results. Vectors run along one loop of the
// results (the columns) and a few trips of another (the rows) are unrolled, so that every value loaded
// feeds several accumulators. Nothing here knows a matrix product from a convolution.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "ir/arithmetic.h"
#include "ir/traverse.h"
#include "passes/accesses.h"
#include "passes/kernel.h"
#include "passes/opt/heuristics.h"

namespace tenet {
namespace {

using Kind = Action::Kind;

// A generic core: two multiply-adds and two loads a cycle, with four cycles of latency.
constexpr double kPorts = 2;
constexpr double kLatency = 4;
constexpr double kIssueWidth = 4;
constexpr double kCacheBytesPerCycle = 24;
constexpr double kGatherCyclesPerLane = 1.5;
constexpr int64_t kMostVectors = 8;
/// Each row is an address stream, and the first-level cache has about this many ways.
constexpr int64_t kMostRows = 8;

struct Tile {
  UOp column_loop;
  UOp row_loop;  ///< may be null
  int64_t vectors = 1;
  int64_t rows = 1;
};

class Contraction {
 public:
  Contraction(UOp nest, UOp fold, const std::vector<bool>& constant, PassContext& context)
      : nest_(nest),
        fold_(fold),
        streamed_(streamed_accesses(fold)),
        accesses_(own_accesses(nest)),
        constant_(constant),
        context_(context),
        lanes_(lanes_for(own_nodes(fold), context.target())) {}

  int64_t lanes() const { return lanes_; }
  const UOps& streamed() const { return streamed_; }

  std::optional<Tile> best_tile() const {
    std::optional<Tile> best;
    // Without a tile, the fold could at worst run one scalar step at a time.
    double least = trip_count(nest_.bound_ranges()) * trip_count(fold_.bound_ranges()) * 2;
    for (const UOp columns : nest_.bound_ranges()) {
      if (!suits_columns(columns)) continue;
      for (const Tile& tile : tiles_along(columns)) {
        if (const double total = cycles(tile); total < least) {
          least = total;
          best = tile;
        }
      }
    }
    return best;
  }

  /// Whether copying an operand into tile order repays the copy.
  bool packs(UOp access, const Tile& tile) const {
    if (!access.depends_on(tile.column_loop)) return false;
    const double reads = trip_count(access.free_ranges());
    const bool overlaps = reads > static_cast<double>(element_count(access[0].shape()));
    if (is_constant(access)) return !overlaps;
    const double uses = trip_count(fold_.free_ranges()) * trip_count(fold_.bound_ranges()) / reads;
    const bool whole_rows = tile.column_loop.extent() <= tile.vectors * lanes_;
    return is_contiguous(access, tile.column_loop) ? uses > 4 * kMostRows && !overlaps && !whole_rows
                                                   : uses > kMostRows;
  }

  /// Whether an operand is known at compile time and does not depend on the data for its address.
  bool is_constant(UOp access) const {
    return reads_constant(access, constant_) && find_all(access, Op::Load).empty();
  }

  double cycles(const Tile& tile) const {
    const int64_t all_vectors = ceil_div(tile.column_loop.extent(), lanes_);
    const int64_t all_rows = tile.row_loop ? tile.row_loop.extent() : 1;
    const double planes =
        trip_count(nest_.bound_ranges()) / static_cast<double>(tile.column_loop.extent() * all_rows);
    double plane_step = 0;
    for (const auto& [vectors, across] : pieces(all_vectors, tile.vectors)) {
      for (const auto& [rows, down] : pieces(all_rows, tile.rows)) {
        plane_step += static_cast<double>(across * down) * step_cycles(tile, vectors, rows);
      }
    }
    double total = planes * plane_step * trip_count(fold_.bound_ranges());
    for (const UOp access : accesses_) {
      const bool streams = std::ranges::count(streamed_, access) > 0;
      const bool copied = streams && packs(access, tile) && !is_constant(access);
      if (copied || (!streams && access.depends_on(tile.column_loop))) {
        const bool contiguous = is_contiguous(access, tile.column_loop);
        total += trip_count(access.free_ranges()) *
                 (contiguous ? 2.0 / static_cast<double>(lanes_) : kGatherCyclesPerLane);
      }
    }
    return total;
  }

 private:
  /// The full pieces and the tail of a length, each as its size and its count.
  static std::vector<std::pair<int64_t, int64_t>> pieces(int64_t length, int64_t size) {
    return {{size, length / size}, {length % size, length % size == 0 ? 0 : 1}};
  }

  bool is_contiguous(UOp access, UOp range) const { return stride_of(access, range, context_) == 1; }

  bool suits_columns(UOp columns) const {
    if (columns.role() != Role::Serial || !fold_.depends_on(columns)) return false;
    return std::ranges::all_of(streamed_, [&](UOp access) {
      return !access.depends_on(columns) || is_contiguous(access, columns) || packs(access, {columns});
    });
  }

  std::vector<Tile> tiles_along(UOp columns) const {
    std::vector<Tile> tiles;
    const int64_t registers = context_.target().vector_registers;
    for (int64_t vectors = std::min(kMostVectors, ceil_div(columns.extent(), lanes_)); vectors >= 1;
         --vectors) {
      tiles.push_back({columns, {}, vectors});
      // Of equally cheap tiles the first wins, and an inner loop's rows lie closer together.
      for (const UOp rows : std::views::reverse(nest_.bound_ranges())) {
        if (rows == columns || !fold_.depends_on(rows)) continue;
        // Besides the accumulators, registers hold one row of vectors and one broadcast value.
        const int64_t most = std::min({kMostRows, rows.extent(), (registers - vectors - 1) / vectors});
        for (int64_t count = most; count >= 2; --count) tiles.push_back({columns, rows, vectors, count});
      }
    }
    return tiles;
  }

  /// One step of the fold, for one tile of this size.
  double step_cycles(const Tile& tile, int64_t vectors, int64_t rows) const {
    const Target& target = context_.target();
    double loads = 0;
    double bytes = 0;
    for (const UOp access : streamed_) {
      const bool is_vector = access.depends_on(tile.column_loop);
      const auto count =
          static_cast<double>((is_vector ? vectors : 1) * (access.depends_on(tile.row_loop) ? rows : 1));
      const double size = count * (is_vector ? target.vector_bytes : byte_size(access.dtype()));
      const double panel = size * trip_count(fold_.bound_ranges());
      // A vector that is not packed usually straddles two cache lines.
      loads += count * (is_vector && !packs(access, tile) ? 1.5 : 1);
      bytes += size * (panel > 0.75 * static_cast<double>(target.l2_bytes) ? 3 : 1);
    }
    const auto steps = static_cast<double>(vectors * rows);
    const double bound = std::max({kLatency, steps / kPorts, loads / kPorts,
                                   (steps + loads + 2) / kIssueWidth, bytes / kCacheBytesPerCycle});
    // Of two tiles that both keep the multipliers busy, the one that moves less loses fewer cycles.
    return bound + 0.05 * loads + 0.1 * bytes / kCacheBytesPerCycle;
  }

  UOp nest_;
  UOp fold_;
  UOps streamed_;
  UOps accesses_;
  const std::vector<bool>& constant_;
  PassContext& context_;
  int64_t lanes_;
};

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

void append(Ints& ids, const Ints& more) { ids.insert(ids.end(), more.begin(), more.end()); }

}  // namespace

bool tile_contraction(KernelEditor& editor, const std::vector<bool>& constant, RaggedLoops& ragged) {
  const UOp nest = editor.kernel()[0];
  const UOp fold = contraction_in(nest);
  if (!fold || !find_all(nest, Op::Stage).empty()) return false;
  const Contraction contraction(nest, fold, constant, editor.context());
  const std::optional<Tile> tile = contraction.best_tile();
  if (!tile || std::ranges::count(nest.bound_ranges(), Role::Ordered, &UOp::role) > 0) return false;
  const Target& target = editor.context().target();
  const int64_t columns = range_id(tile->column_loop);

  // The loops that select a panel of the vector operands go outside, so that each panel is read from cache
  // by all the rows.
  Ints panel_loops;
  Ints row_loops;
  double panels =
      static_cast<double>(ceil_div(tile->column_loop.extent(), tile->vectors * contraction.lanes()));
  for (const UOp range : nest.bound_ranges()) {
    if (range == tile->column_loop) continue;
    const bool selects_panel = std::ranges::any_of(contraction.streamed(), [&](UOp access) {
      return access.depends_on(tile->column_loop) && access.depends_on(range);
    });
    (selects_panel ? panel_loops : row_loops).push_back(range_id(range));
    panels *= selects_panel ? static_cast<double>(range.extent()) : 1;
  }
  panel_loops.push_back(columns);
  // Too few panels cannot keep every core busy, so then all are packed ahead and the rows are shared out too.
  const bool pack_ahead = worth_sharing(contraction.cycles(*tile), target) && panels < 4 * target.cores;

  std::vector<std::pair<UOp, bool>> packed_buffers;
  for (const UOp access : contraction.streamed()) {
    if (contraction.packs(access, *tile))
      packed_buffers.emplace_back(access[0], pack_ahead || contraction.is_constant(access));
  }

  order_fold_loops(editor, fold, *tile);
  Ints tile_loops;
  if (tile->row_loop) {
    tile_loops.push_back(split_noting_tail(editor, range_id(tile->row_loop), tile->rows, ragged));
    editor.apply({Kind::Unroll, tile_loops});
  }
  append(tile_loops, split_into_vectors(editor, columns, contraction.lanes(), tile->vectors, ragged));
  Ints order = panel_loops;
  append(order, row_loops);
  append(order, tile_loops);
  editor.apply({Kind::Reorder, order});
  std::ranges::stable_sort(ragged, {},
                           [&](int64_t id) { return std::ranges::find(order, id) - order.begin(); });

  const UOp tiled = editor.binder(range_id(fold.bound_ranges()[0]));
  if (!tiled) return true;
  for (const UOp access : streamed_accesses(tiled)) {
    const auto packed = std::ranges::find(packed_buffers, access[0], &std::pair<UOp, bool>::first);
    if (packed == packed_buffers.end() || !access.depends_on(editor.range(tile_loops.back()))) continue;
    Ints layout = packed->second ? panel_loops : Ints{};
    append(layout, ids_of(tiled.bound_ranges()));
    append(layout, tile_loops);
    pack_operand(editor, access, layout);
  }
  return true;
}

}  // namespace tenet
