// Chooses the vector loop of each nest and fold in a kernel that is not a contraction.

#include <algorithm>
#include <bit>
#include <ranges>

#include "ir/arithmetic.h"
#include "ir/build.h"
#include "ir/traverse.h"
#include "passes/accesses.h"
#include "passes/kernel.h"
#include "passes/opt/heuristics.h"

namespace tenet {
namespace {

using Kind = Action::Kind;

/// A step of a fold waits for the step before it; this many independent vectors hide that wait.
constexpr int64_t kAccumulators = 4;
constexpr double kHorizontalCycles = 12;

struct Choice {
  UOp range;  ///< null to stay scalar
  double cycles;
};

class Vectorizer {
 public:
  explicit Vectorizer(Tuning& tuning) : tuning_(tuning), editor_(tuning.editor), constant_(tuning.constant) {}

  void vectorize_nest(int64_t any_loop) {
    const UOp nest = editor_.binder(any_loop);
    if (!nest) return;
    lanes_ = lanes_for(own_nodes(nest), editor_.context().target());
    const UOp range = best_for_nest(nest).range;
    if (!range) return;
    const auto accumulates = [&](UOp node) { return node.op() == Op::Fold && node.depends_on(range); };
    const int64_t lanes = lanes_along(range);
    const Ints counts =
        std::ranges::any_of(own_nodes(nest), accumulates) ? Ints{kAccumulators, 1, 2, 8} : Ints{1, 2};
    const int64_t count = std::min(tuning_.decisions.among(counts), ceil_div(range.extent(), lanes));

    Ints order = ids_of(nest.bound_ranges());
    std::erase(order, range_id(range));
    order.push_back(range_id(range));
    std::ranges::copy(split_into_vectors(tuning_, range_id(range), lanes, count), std::back_inserter(order));
    editor_.apply({Kind::Reorder, order});
    pack_strided_constants(order);
  }

  void vectorize_fold(int64_t any_loop) {
    const UOp fold = editor_.binder(any_loop);
    if (!fold) return;
    // A rule can leave several folds over one loop, and they are vectorised together or not at all.
    for (const UOp other : find_all(editor_.kernel(), Op::Fold)) {
      const bool shares = std::ranges::count(other.bound_ranges(), editor_.range(any_loop)) > 0;
      const UOps ranges = concatenated(other.free_ranges(), other.bound_ranges());
      const bool has_vector = std::ranges::count(ranges, Role::Vector, &UOp::role) > 0;
      if (shares && (has_vector || !may_reorder(other, editor_.context().licences()))) return;
    }
    lanes_ = lanes_for(own_nodes(fold), editor_.context().target());
    const UOp range = best_for_fold(fold).range;
    if (!range) return;
    // One wide vector is several registers, and so several accumulators.
    const int64_t registers = std::clamp<int64_t>(range.extent() / (2 * lanes_), 1, kAccumulators);
    const auto lanes =
        lanes_along(range) * static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(registers)));
    split_into_vectors(tuning_, range_id(range), lanes, 1);
  }

 private:
  int64_t lanes_along(UOp range) const {
    return std::min(lanes_, static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(range.extent()))));
  }

  bool is_strided(UOp access, UOp range) const {
    return access.depends_on(range) && stride_of(access, range, editor_.context()) != 1;
  }

  /// The cost of all runs of `node` if `range`, which may be null, is vectorised.
  double cycles(UOp node, UOp range) const {
    if (node.dtype() == DType::Index || node.dtype() == DType::Void || node.op() == Op::Load) return 0;
    const double trips = trip_count(node.free_ranges()) * trip_count(node.bound_ranges());
    const double each = has_flag(node.op(), Transcendental) ? kTranscendentalCycles : 1;
    if (!range || (!node.depends_on(range) && std::ranges::count(node.bound_ranges(), range) == 0)) {
      return trips * (node.op() == Op::Fold ? kAccumulators : each);
    }
    const int64_t lanes = lanes_along(range);
    const double vectors =
        trips / static_cast<double>(range.extent()) * static_cast<double>(ceil_div(range.extent(), lanes));
    const bool gathers =
        node.op() == Op::Index && is_strided(node, range) && !reads_constant(node, constant_);
    return vectors * (gathers ? kGatherCyclesPerLane * static_cast<double>(lanes) : each);
  }

  double fold_cycles(UOp fold, UOp range) const {
    double total = cycles(fold, range);
    for (const UOp node : own_nodes(fold))
      total += depends_on_any(node, fold.bound_ranges()) ? cycles(node, range) : 0;
    return total;
  }

  /// Whether lanes can be given to `range`: no stage or other vector lives inside it.
  bool is_candidate(UOp binder, UOp range) const {
    return range.role() == Role::Serial && range.extent() >= 2 &&
           std::ranges::none_of(toposort(binder),
                                [&](UOp node) { return node.op() == Op::Stage && node.depends_on(range); });
  }

  Choice best_for_fold(UOp fold) const {
    Choice best{{}, fold_cycles(fold, {})};
    if (!may_reorder(fold, editor_.context().licences())) return best;
    for (const UOp range : std::views::reverse(fold.bound_ranges())) {
      const double total = fold_cycles(fold, range) + trip_count(fold.free_ranges()) * kHorizontalCycles;
      if (total < best.cycles && is_candidate(fold, range)) best = {range, total};
    }
    return best;
  }

  double nest_cycles(UOp nest, UOp range) const {
    const UOps nodes = own_nodes(nest);
    UOps folded;
    double total = 0;
    for (const UOp node : nodes) {
      if (node.op() != Op::Fold) continue;
      std::ranges::copy(node.bound_ranges(), std::back_inserter(folded));
      total += range && node.depends_on(range) ? fold_cycles(node, range) : best_for_fold(node).cycles;
    }
    for (const UOp node : nodes)
      total += node.op() == Op::Fold || depends_on_any(node, folded) ? 0 : cycles(node, range);
    return total;
  }

  Choice best_for_nest(UOp nest) const {
    Choice best{{}, nest_cycles(nest, {})};
    for (const UOp range : std::views::reverse(nest.bound_ranges())) {
      const double total = nest_cycles(nest, range);
      if (total < best.cycles && is_candidate(nest, range)) best = {range, total};
    }
    return best;
  }

  /// Lays out, at compile time, the constants that the vector loop (the last of `order`) would gather.
  void pack_strided_constants(const Ints& order) {
    const UOp lane = editor_.range(order.back());
    for (const UOp access : own_accesses(editor_.binder(order.back()))) {
      if (!reads_constant(access, constant_) || !is_strided(access, lane)) continue;
      const auto from_data = [](UOp node) { return node.op() == Op::Load; };
      const bool repeats = trip_count(access.free_ranges()) >
                           2 * static_cast<double>(element_count(access[0].shape()) + lanes_);
      if (repeats || constant_[0] || std::ranges::any_of(toposort(access), from_data)) continue;
      UOps ranges(access.free_ranges().begin(), access.free_ranges().end());
      std::ranges::stable_partition(ranges, [&](UOp range) { return range != lane; });
      pack_operand(editor_, access, ids_of(ranges));
    }
  }

  Tuning& tuning_;
  KernelEditor& editor_;
  const std::vector<bool>& constant_;
  int64_t lanes_ = 1;
};

}  // namespace

void vectorize_nest(Tuning& tuning, int64_t any_loop) { Vectorizer(tuning).vectorize_nest(any_loop); }
void vectorize_fold(Tuning& tuning, int64_t any_loop) { Vectorizer(tuning).vectorize_fold(any_loop); }

}  // namespace tenet
