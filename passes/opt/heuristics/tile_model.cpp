#include "passes/opt/heuristics/tile_model.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "ir/core/traverse.h"
#include "ir/eval/arithmetic.h"
#include "passes/accesses.h"
#include "passes/kernel.h"
#include "passes/opt/heuristics/tuning.h"

namespace tenet {
namespace {

// A generic core: two multiply-adds and two loads a cycle, with four cycles of latency.
constexpr double kPorts = 2;
constexpr double kLatency = 4;
constexpr double kIssueWidth = 4;
/// A broadcast counts as a whole vector.
constexpr double kLoadBytesPerCycle = 64;
constexpr double kCacheBytesPerCycle = 24;
constexpr double kMemoryBytesPerCycle = 4;
/// Reads that are slow enough for the hardware's prefetcher to keep ahead cost only a part of their time.
constexpr double kStreamedBytesPerCycle = 16;
/// What it costs to start reading or writing at a new place, before the prefetcher follows.
constexpr double kStreamStartCycles = 40;
constexpr double kLineBytes = 64;
/// For each element, where a tile reads or writes a little of many cache lines.
constexpr double kPartLineCycles = 2.5;
constexpr int64_t kMostVectors = 8;
/// Each row is an address stream, and the first-level cache has about this many ways.
constexpr int64_t kMostRows = 8;
/// With fewer passes over a panel there is no time to fetch the next, and with more the first does not
/// matter.
constexpr double kLeastPasses = 2;
constexpr double kMostPasses = 100;
constexpr size_t kMostOptions = 16;
/// What a tile may cost beside the best, if it lets a large weight be shared with another compilation.
constexpr double kMostCostOfSharing = 1.05;
constexpr int64_t kLeastSharedElements = 1 << 16;
/// This few rows cost little more than one, since the loads of the vector operand set the pace.
constexpr int64_t kMostIdleRows = 4;

/// The outermost loop of the nest that a size variable cuts short. It is likely a batch, and so often 1.
UOp batch_loop(UOp nest) {
  if (!nest.free_ranges().empty()) return {};  // it fills a stage, within the loops of any batch
  for (const UOp range : nest.bound_ranges()) {
    const auto cuts_short = [&](UOp test) {
      return has_flag(test.op(), Comparison) && test[0].dtype() == DType::Index && test.depends_on(range) &&
             !find_all(test, Op::Var).empty();
    };
    if (std::ranges::any_of(toposort(nest[0].sources().back()), cuts_short)) return range;
  }
  return {};
}

bool is_multiple_of(UOp offset, int64_t unit) {
  const Facts& facts = offset.facts();
  return facts.is_point() ? facts.lo % unit == 0 : facts.modulus % unit == 0 && facts.remainder % unit == 0;
}

/// How one access meets a choice of columns.
struct Operand {
  UOp access;
  bool streams;  ///< moves with the fold's loops
  bool is_vector;
  bool is_contiguous;
  bool is_aligned;      ///< its vectors start at multiples of their size
  bool is_constant;     ///< known at compile time, at addresses that do not depend on the data
  double reads;         ///< distinct ones
  UOp contiguous_loop;  ///< of the results; it may be null
};

struct Estimate {
  Tile tile;
  double cycles;
  bool packs_ahead;
};

double result_count(const Contraction& contraction) {
  return trip_count(contraction.outer_loops) * trip_count(contraction.loops);
}

/// The full pieces and the tail of a length, each as its size and its count.
std::array<std::pair<int64_t, int64_t>, 2> pieces(int64_t length, int64_t size) {
  return {{{size, length / size}, {length % size, length % size == 0 ? 0 : 1}}};
}

/// Estimates the tiles whose columns are one given loop.
class TileModel {
 public:
  TileModel(const Contraction& contraction, UOp columns, const std::vector<bool>& constant,
            PassContext& context)
      : loops_(contraction.loops),
        fold_(contraction.fold),
        columns_(columns),
        batch_(batch_loop(contraction.nest)),
        target_(context.target()),
        lanes_(lanes_for(own_nodes(fold_), target_)),
        depth_(trip_count(fold_.bound_ranges())),
        results_(result_count(contraction)),
        is_nested_(!contraction.outer_loops.empty()) {
    for (const UOp access : own_accesses(contraction.nest)) {
      const UOps along =
          nodes_where(loops_, [&](UOp range) { return stride_of(access, range, context) == 1; });
      operands_.push_back(
          {.access = access,
           .streams = depends_on_any(access, fold_.bound_ranges()),
           .is_vector = access.depends_on(columns),
           .is_contiguous = stride_of(access, columns, context) == 1,
           .is_aligned = is_multiple_of(
               context.simplify(substitute(flat_offset(access), {{columns, columns.graph().index(0)}})),
               lanes_),
           .is_constant = reads_constant(access, constant) && find_all(access, Op::Load).empty(),
           .reads = trip_count(access.free_ranges()),
           .contiguous_loop = along.empty() ? UOp() : along[0]});
      if (!operands_.back().streams || operands_.back().is_vector) continue;
      scalar_bytes_ += static_cast<double>(byte_count(access[0]));
      skips_lines_ |= std::ranges::none_of(fold_.bound_ranges(), [&](UOp range) {
        const int64_t stride = std::abs(stride_of(access, range, context).value_or(1));
        return stride > 0 && static_cast<double>(stride * byte_size(access.dtype())) < kLineBytes;
      });
    }
    for (const UOp range : loops_) {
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

  /// The key of its PackedLayouts, if it packs a large constant.
  std::optional<PackedLayouts::key_type> packed_weight() const {
    const auto is_large = [&](const Operand& x) {
      return x.is_constant && packs(x, 1) && x.reads >= kLeastSharedElements;
    };
    if (std::ranges::none_of(operands_, is_large)) return std::nullopt;
    return std::pair(columns_.extent(), static_cast<int64_t>(depth_));
  }

  /// With `tiles_per_panel`, only for panels of that width.
  void add_estimates(std::vector<Estimate>& estimates,
                     std::optional<int64_t> tiles_per_panel = std::nullopt) const {
    for (int64_t vectors = std::min(kMostVectors, ceil_div(columns_.extent(), lanes_)); vectors >= 1;
         --vectors) {
      estimates.push_back(estimate({columns_, {}, lanes_, vectors}, tiles_per_panel));
      // Of equally cheap tiles the first wins, and an inner loop's rows lie closer together.
      for (const UOp rows : std::views::reverse(loops_)) {
        if (rows == columns_ || !fold_.depends_on(rows)) continue;
        // Besides the accumulators, registers hold one row of vectors, one broadcast value and any product.
        const int64_t spare = fold_.arg_as<ReduceKind>() == ReduceKind::Dot ? 1 : 2;
        const int64_t most = std::min(
            {most_rows(rows), rows.extent(), (target_.vector_registers - vectors - spare) / vectors});
        for (int64_t count = most; count >= 2; --count)
          estimates.push_back(estimate({columns_, rows, lanes_, vectors, count}, tiles_per_panel));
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
    return std::ranges::any_of(loops_, shares_vectors) ? 1 : kMostIdleRows;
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
      // A vector that is not packed may straddle two cache lines.
      const bool straddles = x.is_vector && !packs(x, full_vectors) && !x.is_aligned;
      if (x.streams) loads += loads_of(x, tile) * (straddles ? 1 + target_.vector_bytes / kLineBytes : 1);
    }
    const double vector_bytes = step_bytes(tile, true);
    const bool cached = vector_bytes * depth_ <= 0.75 * static_cast<double>(target_.l2_bytes);
    const double traffic = vector_bytes / (cached ? kCacheBytesPerCycle : kMemoryBytesPerCycle);
    const auto steps = static_cast<double>(tile.vectors * tile.rows);
    const double load_ports = std::min(kPorts, kLoadBytesPerCycle / target_.vector_bytes);
    const double bound =
        std::max({kLatency, steps / kPorts, loads / load_ports, (steps + loads + 2) / kIssueWidth, traffic});
    // Of two tiles that both keep the multipliers busy, the one that moves less loses fewer cycles.
    return bound + 0.1 * (loads + 2) + 0.05 * traffic;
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
    return cycles * depth_ * results_ / static_cast<double>(columns_.extent() * all_rows);
  }

  /// Packing at run time, and the loads and the store that follow the fold.
  double copy_cycles(const Tile& tile) const {
    double cycles = 0;
    for (const Operand& x : operands_) {
      const bool copied = x.streams ? packs(x, tile.vectors) && !x.is_constant : x.is_vector;
      if (!copied) continue;
      const bool transposes = x.streams || (x.contiguous_loop == tile.row_loop && tile.rows >= 4);
      const double strided =
          (transposes ? kTransposeCyclesPerLane : kGatherCyclesPerLane) + (x.streams ? 0 : kPartLineCycles);
      cycles += x.reads * (x.is_contiguous ? 2.0 / static_cast<double>(lanes_) : strided);
    }
    return cycles;
  }

  /// The tile with that width of panel, or else with its cheapest.
  Estimate estimate(const Tile& tile, std::optional<int64_t> tiles_per_panel) const {
    const int64_t tiles = ceil_div(ceil_div(columns_.extent(), lanes_), tile.vectors);
    const auto unpacked = [&](const Operand& x) {
      return x.streams && x.is_vector && !packs(x, tile.vectors);
    };
    // The rows and the results pass through that cache too, and another thread may share the core.
    const double fitting =
        static_cast<double>(target_.l2_bytes) / 3 / std::max(step_bytes(tile, true) * depth_, 1.0);
    const int64_t widest = std::ranges::any_of(operands_, unpacked)
                               ? 1
                               : static_cast<int64_t>(std::min(fitting, static_cast<double>(tiles)));
    Estimate best = with_panels(tile, tiles_per_panel.value_or(1));
    for (int64_t count = 2; count <= widest && !tiles_per_panel; ++count) {
      if (Estimate other = with_panels(tile, count); other.cycles < best.cycles) best = std::move(other);
    }
    for (const Operand& x : operands_) {
      if (!packs(x, tile.vectors)) continue;
      (best.packs_ahead || x.is_constant ? best.tile.packed_ahead : best.tile.packed_by_panel)
          .push_back(x.access[0]);
    }
    best.tile.panel_loops = panel_loops_;
    return best;
  }

  /// How often the rows pass over each panel.
  double passes(const Tile& tile) const {
    return results_ / static_cast<double>(columns_.extent() * tile.rows) / trip_count(panel_loops_);
  }

  /// Each visit of a tile's rows to a panel reads the other operands, which is free only if they stay in
  /// cache.
  double visit_cycles(const Tile& tile) const {
    const double bytes = std::max(step_bytes(tile, false), skips_lines_ ? kLineBytes : 0) * depth_;
    const bool cached =
        std::min(bytes * passes(tile), scalar_bytes_) <= static_cast<double>(target_.l2_bytes) / 2;
    return (cached ? 0 : bytes / (skips_lines_ ? kMemoryBytesPerCycle : kStreamedBytesPerCycle)) +
           static_cast<double>(tile.rows) * kStreamStartCycles;
  }

  /// Each core waits for its first panel, and for the others as far as it cannot fetch them ahead.
  double wait_cycles(const Tile& tile, double panels, double panel_bytes, double cores) const {
    const double room = static_cast<double>(target_.l2_bytes) - panel_bytes;
    const double hidden = tile.prefetches && room > 0 ? room / std::max(room, panel_bytes) : 0;
    return (cores + (1 - hidden) * std::max(panels - cores, 0.0)) * panel_bytes / kMemoryBytesPerCycle;
  }

  Estimate with_panels(Tile tile, int64_t count) const {
    tile.tiles_per_panel = count;
    const int64_t all_vectors = ceil_div(columns_.extent(), lanes_);
    const int64_t panel_vectors = count * tile.vectors;
    // Peeling trims a lone last tile, but the last of several is computed whole.
    const int64_t computed = count == 1 ? all_vectors : round_up(all_vectors, panel_vectors);
    const double panels =
        trip_count(panel_loops_) * static_cast<double>(ceil_div(all_vectors, panel_vectors));
    double cycles =
        fold_cycles(tile, computed) + copy_cycles(tile) + panels * passes(tile) * visit_cycles(tile);
    if (is_nested_) return {tile, cycles, true};

    // A task that packs a panel takes all its rows. Too few such tasks cannot keep every core busy.
    const bool shared = worth_sharing(cycles, target_);
    const bool copies = std::ranges::any_of(
        operands_, [&](const Operand& x) { return packs(x, tile.vectors) && !x.is_constant; });
    if (copies && !shared) return {tile, cycles, false};
    if (copies && panels >= 4 * target_.cores) {
      const double tasks =
          trip_count(panel_loops_) * static_cast<double>(computed) / static_cast<double>(panel_vectors);
      return {tile, cycles * imbalance(tasks, target_), false};
    }

    const double cores = shared ? target_.cores : 1;
    const double panel_bytes = static_cast<double>(count) * step_bytes(tile, true) * depth_;
    const double fetch_all = panels * panel_bytes / kMemoryBytesPerCycle;
    tile.prefetches =
        target_.prefetches && panels > cores && passes(tile) >= kLeastPasses && passes(tile) <= kMostPasses;
    cycles += wait_cycles(tile, panels, panel_bytes, cores) + (copies ? 2 * fetch_all : 0);
    // A row loop with a tail is shared only at the cost of fetching the panels again.
    if (shared && tile.row_loop && tile.row_loop.extent() % tile.rows != 0) {
      const double row_tiles = static_cast<double>(tile.row_loop.extent()) / static_cast<double>(tile.rows);
      const double uneven = imbalance(std::round(panels * passes(tile) / row_tiles), target_);
      cycles = uneven > kSlightImbalance ? cycles + fetch_all : cycles * uneven;
    }
    return {tile, cycles, copies};
  }

  UOps loops_;
  UOp fold_;
  UOp columns_;
  UOp batch_;
  const Target& target_;
  int64_t lanes_;
  double depth_;
  double results_;
  bool is_nested_;
  double scalar_bytes_ = 0;   ///< of the operands that the fold reads one value at a time
  bool skips_lines_ = false;  ///< whether one of those takes a new cache line at each step
  std::vector<Operand> operands_;
  UOps panel_loops_;
};

/// Puts first the cheapest tile that packs the weight as it was packed before, if that is nearly the best.
void prefer_known_layout(const TileModel& model, std::vector<Estimate>& estimates, PackedLayouts& layouts) {
  const std::optional<PackedLayouts::key_type> weight = model.packed_weight();
  if (!weight) return;
  const Tile& best = estimates[0].tile;
  const auto [entry, is_new] = layouts.try_emplace(*weight, best.vectors, best.tiles_per_panel);
  if (is_new) return;
  std::vector<Estimate> alike;
  model.add_estimates(alike, entry->second.second);
  std::erase_if(alike, [&](const Estimate& one) { return one.tile.vectors != entry->second.first; });
  const auto cheapest = std::ranges::min_element(alike, {}, &Estimate::cycles);
  if (cheapest != alike.end() && cheapest->cycles <= kMostCostOfSharing * estimates[0].cycles) {
    estimates.insert(estimates.begin(), *cheapest);
  } else {
    entry->second = {best.vectors, best.tiles_per_panel};
  }
}

}  // namespace

std::vector<Tile> cheapest_tiles(const Contraction& contraction, const std::vector<bool>& constant,
                                 PassContext& context) {
  std::vector<Estimate> estimates;
  UOps choices = contraction.loops;
  // The lanes along a batch would be as idle as its rows.
  std::erase(choices, batch_loop(contraction.nest));
  for (const UOp columns : choices) {
    const TileModel model(contraction, columns, constant, context);
    if (model.is_suitable()) model.add_estimates(estimates);
  }
  std::ranges::stable_sort(estimates, {}, &Estimate::cycles);
  if (PackedLayouts* layouts = context.options().packed_layouts; layouts != nullptr && !estimates.empty())
    prefer_known_layout(TileModel(contraction, estimates[0].tile.column_loop, constant, context), estimates,
                        *layouts);
  // A tile that is mostly empty lanes loses to vectors along the fold.
  const double untiled_cycles = 2 * result_count(contraction) * trip_count(contraction.fold.bound_ranges());
  std::vector<Tile> tiles;
  for (const auto& [tile, cycles, packs_ahead] : estimates) {
    if (tiles.size() < kMostOptions && cycles < untiled_cycles) tiles.push_back(tile);
  }
  return tiles;
}

}  // namespace tenet
