// A nest's rows are the loops that all its stages and folds use. If its lanes lie along one of those, each
// thread takes a row. Otherwise a warp or a whole group does, and shares out each loop within the row.

#include "passes/opt/heuristics/groups.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include "passes/accesses.h"
#include "passes/kernel.h"
#include "passes/opt/heuristics/group_products.h"
#include "passes/opt/heuristics/lane_costs.h"

namespace tenet {
namespace {

using Kind = Action::Kind;

/// One for each of a multiprocessor's schedulers.
constexpr int64_t kUsualWarps = 4;
/// With this many on each multiprocessor, there are enough loads under way to keep the memory busy.
constexpr double kWarpsToHideLatency = 16;
/// A thread with fewer steps than this spends longer on combining totals than on making its own.
constexpr double kLeastSteps = 8;
constexpr int64_t kSectorBytes = 32;
constexpr int64_t kLoadsUnderWay = 16;
/// A group gets through this many in about the time that another launch takes.
constexpr double kLeastTermsInGroup = 16'384;

/// Leaves out the stages that use no loop.
UOps nodes_that_stay(UOp root) {
  return toposort(root, [](UOp node) { return node.op() != Op::Stage || !node.free_ranges().empty(); });
}

/// The Folds and Stages that a nest's own body uses, but for the stages that become kernels.
UOps binders_in(UOp nest) {
  UOps binders;
  toposort(nest.op() == Op::End ? nest[0] : nest, [&](UOp node) {
    const bool binds = node.op() == Op::Fold || node.op() == Op::Stage;
    if (binds && (node.op() == Op::Fold || !node.free_ranges().empty())) binders.push_back(node);
    return !binds;
  });
  return binders;
}

int64_t widest_access(const UOps& accesses) {
  int64_t bytes = 1;
  for (const UOp access : accesses) bytes = std::max<int64_t>(bytes, byte_size(access.dtype()));
  return bytes;
}

class Spreader {
 public:
  explicit Spreader(Tuning& tuning) : tuning_(tuning), editor_(tuning.editor), costs_(tuning, kWarpLanes) {}

  void run() {
    if (editor_.kernel().sources().empty()) return;
    split_long_fold();
    const Ints nests = first_loops(editor_.kernel(), Op::End);
    if (editor_.kernel()[0].bound_ranges().empty()) warps_ = warps_for(1, longest_loop(editor_.kernel()));
    for (const int64_t id : std::views::reverse(nests)) {
      const UOp nest = editor_.binder(id);
      if (!nest || is_hoisted(nest)) continue;
      const int64_t warps = tile_over_warps(tuning_, nest);
      warps_ = std::max(warps_, warps);
      if (warps == 0 && editor_.binder(id)) spread_nest(editor_.binder(id));
    }
    const Ints folds = first_loops(editor_.kernel(), Op::Fold);
    for (const int64_t id : std::views::reverse(folds)) spread_fold(id);
    for (const int64_t id : folds) overlap_loads(id);
  }

 private:
  /// Whether the binder is within a stage that becomes a kernel, and is spread then.
  bool is_hoisted(UOp binder) const {
    return std::ranges::count(nodes_that_stay(editor_.kernel()), binder) == 0;
  }

  /// A long reduction with few results would leave most multiprocessors idle.
  void split_long_fold() {
    const UOp nest = editor_.kernel()[0];
    const UOps folds = find_all(nest, Op::Fold);
    if (!tuning_.may_add_kernels || folds.size() != 1 || !find_all(nest, Op::Stage).empty() ||
        !may_reorder(folds[0], editor_.context().licences()) || reads_result(folds[0]) ||
        (contraction_in(nest) && product_in(nest, folds[0], tuning_)))
      return;
    const double results = trip_count(folds[0].free_ranges());
    const double terms = trip_count(folds[0].bound_ranges());
    const bool is_by_columns = folds[0].depends_on(costs_.best_for_nest(nest).range) && results >= kWarpLanes;
    const double groups = is_by_columns ? results / kWarpLanes : results;
    const double parts =
        std::min(2 * tuning_.target().cores / groups, results / groups * terms / kLeastTermsInGroup);
    if (parts < 4 || !tuning_.decisions.whether(true)) return;
    split_between_groups(tuning_, ids_of(folds[0].bound_ranges()),
                         static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(terms / parts))));
  }

  static double longest_loop(UOp root) {
    double longest = 1;
    for (const UOp node : nodes_that_stay(root))
      longest = std::max(longest, node == root ? 1 : trip_count(node.bound_ranges()));
    return longest;
  }

  /// How many warps should share each of `pieces` pieces of work, in which one warp would make `trips` trips.
  int64_t warps_for(double pieces, double trips) {
    const double wanted =
        std::min(kWarpsToHideLatency * tuning_.target().cores / pieces, trips / kLeastSteps);
    const auto most = static_cast<double>(tuning_.target().most_warps);
    const auto warps =
        static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::clamp(wanted, 1.0, most))));
    return tuning_.decisions.among(warps > 1 ? Ints{warps, warps / 2, 1} : Ints{1, 2});
  }

  /// How many neighbours along `range` one thread should access at once.
  int64_t vector_along(UOp binder, UOp range) const {
    const UOps accesses =
        nodes_where(own_accesses(binder), [&](UOp access) { return access.depends_on(range); });
    const auto is_strided = [&](UOp access) { return costs_.is_strided(access, range); };
    if (accesses.empty() || std::ranges::any_of(accesses, is_strided)) return 1;
    int64_t count = std::min<int64_t>(tuning_.target().vector_bytes / widest_access(accesses), 8);
    while (range.extent() % count != 0) count /= 2;
    return count;
  }

  /// Lanes along `lanes` read some accesses far apart. Each thread then takes a whole sector of them.
  bool vectorize_across(UOp nest, UOp lanes) {
    for (const UOp access : own_accesses(nest)) {
      if (!costs_.is_strided(access, lanes)) continue;
      const int64_t count = std::min<int64_t>(kSectorBytes / byte_size(access.dtype()), 8);
      for (const UOp range : with_role(access.free_ranges(), Role::Serial)) {
        if (costs_.is_strided(access, range) || range.extent() % count != 0) continue;
        const UOp binder = editor_.binder(range_id(range));
        const bool can_reorder = binder.op() == Op::End || may_reorder(binder, editor_.context().licences());
        const int64_t inner = tuning_.try_split(range_id(range), count);
        if (binder.op() == Op::End) tuning_.move_inside({inner});
        tuning_.assign(inner, can_reorder ? Kind::Vectorize : Kind::Unroll);
        return true;
      }
    }
    return false;
  }

  int64_t free_warps(UOp binder) const { return has_role(binder.free_ranges(), Role::Warp) ? 1 : warps_; }

  void spread_nest(UOp nest) {
    if (has_role(nest.free_ranges(), Role::Lane)) return;
    const bool is_top = std::ranges::count(editor_.kernel().sources(), nest) > 0;
    const UOps binders = binders_in(nest);
    const UOps rows = nodes_where(with_role(nest.bound_ranges(), Role::Serial), [&](UOp range) {
      return std::ranges::all_of(binders, [&](UOp binder) { return binder.depends_on(range); });
    });
    const UOp lanes = costs_.best_for_nest(nest).range;
    if (std::ranges::count(rows, lanes) > 0) return give_rows_to_threads(nest, ids_of(rows), lanes, is_top);

    const int64_t vector = lanes ? vector_along(nest, lanes) : 1;
    const double trips =
        std::max(longest_loop(nest), trip_count(nest.bound_ranges()) / trip_count(rows)) / kWarpLanes;
    if (is_top) warps_ = warps_for(trip_count(rows), trips);
    const bool warp_per_row = !rows.empty() && (!is_top || warps_ == 1);
    const int64_t warps = free_warps(nest);
    tuning_.move_outside(ids_of(rows));
    const int64_t row = tuning_.merge(ids_of(rows));
    if (warp_per_row) tuning_.split_off(row, is_top ? rows_that_fit(nest) : warps, Kind::OverWarps);
    if (lanes) spread_loop(range_id(lanes), vector, warp_per_row ? 1 : warps);
    if (is_top) tuning_.assign(row, Kind::Parallelize);
  }

  /// Each warp has its own stages, and several groups should fit on a multiprocessor.
  int64_t rows_that_fit(UOp nest) const {
    int64_t bytes = 1;
    for (const UOp node : nodes_that_stay(nest)) bytes += node.op() == Op::Stage ? byte_count(node) : 0;
    return std::clamp<int64_t>(tuning_.target().shared_bytes / 2 / bytes, 1, kUsualWarps);
  }

  void give_rows_to_threads(UOp nest, Ints rows, UOp lanes, bool is_top) {
    double count = 1;
    for (const int64_t id : rows) count *= static_cast<double>(tuning_.extent(id));
    const UOps binders = binders_in(nest);
    const auto can_share = [&](UOp fold) {
      return fold.op() == Op::Fold && may_reorder(fold, editor_.context().licences());
    };
    const bool may_share = is_top && binders.size() == 1 && can_share(binders[0]);
    if (is_top) warps_ = may_share ? warps_for(count / kWarpLanes, longest_loop(nest) / 2) : 1;
    const bool shares_fold = is_top && warps_ > 1;
    const int64_t warps = !is_top ? free_warps(nest) : shares_fold ? 1 : kUsualWarps;

    const int64_t vector = shares_fold || vectorize_across(nest, lanes) ? 1 : vector_along(nest, lanes);
    if (shares_fold) vectorize_across(nest, lanes);
    tuning_.split_off(range_id(lanes), vector, Kind::Vectorize);
    std::ranges::stable_partition(rows, [&](int64_t id) { return id != range_id(lanes); });
    tuning_.move_outside(rows);
    const int64_t row = tuning_.merge(rows);
    spread_loop(row, 1, warps);
    if (is_top) tuning_.assign(row, Kind::Parallelize);
  }

  void spread_loop(int64_t id, int64_t vector, int64_t warps) {
    while (vector > 1 && tuning_.extent(id) < vector * kWarpLanes) vector /= 2;
    tuning_.split_off(id, vector, Kind::Vectorize);
    tuning_.split_off(id, kWarpLanes, Kind::OverLanes);
    tuning_.split_off(id, warps, Kind::OverWarps);
  }

  void spread_fold(int64_t any_loop) {
    const UOp fold = editor_.binder(any_loop);
    if (!fold || is_hoisted(fold) || !may_reorder(fold, editor_.context().licences())) return;
    const UOps plain = with_role(fold.bound_ranges(), Role::Serial);
    const UOp lanes = has_role(fold.free_ranges(), Role::Lane) ? UOp() : costs_.best_for_fold(fold).range;
    int64_t warps = free_warps(fold);
    if (lanes) {
      const bool is_long = lanes.extent() >= warps * kWarpLanes;
      spread_loop(range_id(lanes), vector_along(fold, lanes), is_long ? std::exchange(warps, 1) : 1);
    }
    // A tile's fold has its warps already, along rows that it may not use.
    if (warps == 1 || plain.empty() ||
        std::ranges::any_of(binders_in(fold[1]), [](UOp one) { return one.op() == Op::Stage; }))
      return;
    const int64_t longest =
        std::ranges::max(ids_of(plain), {}, [&](int64_t id) { return tuning_.extent(id); });
    tuning_.split_off(longest, warps, Kind::OverWarps);
  }

  /// A thread that has only one load under way waits for the memory on every step.
  void overlap_loads(int64_t any_loop) {
    const UOp fold = editor_.binder(any_loop);
    if (!fold || is_hoisted(fold) || has_role(fold.bound_ranges(), Role::Unrolled)) return;
    const UOps plain = with_role(fold.bound_ranges(), Role::Serial);
    if (plain.empty()) return;
    const UOps steps =
        toposort(fold.operands().subspan(1), [&](UOp node) { return node.depends_on(plain.back()); });
    const auto is_heavy = [](UOp node) {
      return node.op() == Op::Fold || node.op() == Op::Stage || has_flag(node.op(), Transcendental);
    };
    const auto loads = std::ranges::count_if(
        steps, [](UOp node) { return node.op() == Op::Index && node[0].op() == Op::Buffer; });
    if (loads == 0 || std::ranges::any_of(steps, is_heavy)) return;
    const int64_t trips = plain.back().extent();
    const bool has_vectors = has_role(concatenated(fold.bound_ranges(), fold.free_ranges()), Role::Vector);
    const int64_t most = std::max<int64_t>(kLoadsUnderWay / (has_vectors ? 2 : 1) / loads, 1);
    int64_t copies = most;
    while (trips % copies != 0) --copies;
    tuning_.split_off(range_id(plain.back()), 2 * copies <= most && trips > 4 * most ? most : copies,
                      Kind::Unroll);
  }

  Tuning& tuning_;
  KernelEditor& editor_;
  LaneCosts costs_;
  int64_t warps_ = 1;  ///< that the loops within a row may share
};

}  // namespace

void spread_over_groups(Tuning& tuning) { Spreader(tuning).run(); }

}  // namespace tenet
