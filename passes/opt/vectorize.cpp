// Chooses the vector loop of each nest and fold in a kernel that is not a contraction.

#include <algorithm>
#include <bit>

#include "ir/arithmetic.h"
#include "ir/build.h"
#include "ir/traverse.h"
#include "passes/accesses.h"
#include "passes/kernel.h"
#include "passes/opt/lane_costs.h"

namespace tenet {
namespace {

using Kind = Action::Kind;

class Vectorizer {
 public:
  explicit Vectorizer(Tuning& tuning) : tuning_(tuning), editor_(tuning.editor), constant_(tuning.constant) {}

  void vectorize_nest(int64_t any_loop) {
    const UOp nest = editor_.binder(any_loop);
    if (!nest) return;
    const LaneCosts costs(tuning_, lanes_for(own_nodes(nest), tuning_.target()));
    const UOp range = costs.best_for_nest(nest).range;
    if (!range) return;
    const auto accumulates = [&](UOp node) { return node.op() == Op::Fold && node.depends_on(range); };
    const int64_t lanes = costs.lanes_along(range);
    const Ints counts =
        std::ranges::any_of(own_nodes(nest), accumulates) ? Ints{kAccumulators, 1, 2, 8} : Ints{1, 2};
    const int64_t count = std::min(tuning_.decisions.among(counts), ceil_div(range.extent(), lanes));

    Ints order = ids_of(nest.bound_ranges());
    std::erase(order, range_id(range));
    order.push_back(range_id(range));
    std::ranges::copy(split_into_vectors(tuning_, range_id(range), lanes, count), std::back_inserter(order));
    editor_.apply({Kind::Reorder, order});
    pack_strided_constants(order, costs);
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
    const LaneCosts costs(tuning_, lanes_for(own_nodes(fold), tuning_.target()));
    const UOp range = costs.best_for_fold(fold).range;
    if (!range) return;
    // One wide vector is several registers, and so several accumulators.
    const int64_t registers = std::clamp<int64_t>(range.extent() / (2 * costs.lanes()), 1, kAccumulators);
    const auto lanes =
        costs.lanes_along(range) * static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(registers)));
    split_into_vectors(tuning_, range_id(range), lanes, 1);
  }

 private:
  /// Lays out, at compile time, the constants that the vector loop (the last of `order`) would gather.
  void pack_strided_constants(const Ints& order, const LaneCosts& costs) {
    const UOp lane = editor_.range(order.back());
    for (const UOp access : own_accesses(editor_.binder(order.back()))) {
      if (!reads_constant(access, constant_) || !costs.is_strided(access, lane)) continue;
      const auto from_data = [](UOp node) { return node.op() == Op::Load; };
      const bool repeats = trip_count(access.free_ranges()) >
                           2 * static_cast<double>(element_count(access[0].shape()) + costs.lanes());
      if (repeats || constant_[0] || std::ranges::any_of(toposort(access), from_data)) continue;
      UOps ranges(access.free_ranges().begin(), access.free_ranges().end());
      std::ranges::stable_partition(ranges, [&](UOp range) { return range != lane; });
      pack_operand(editor_, access, ids_of(ranges));
    }
  }

  Tuning& tuning_;
  KernelEditor& editor_;
  const std::vector<bool>& constant_;
};

}  // namespace

void vectorize_nest(Tuning& tuning, int64_t any_loop) { Vectorizer(tuning).vectorize_nest(any_loop); }
void vectorize_fold(Tuning& tuning, int64_t any_loop) { Vectorizer(tuning).vectorize_fold(any_loop); }

}  // namespace tenet
