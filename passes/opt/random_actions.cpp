#include <algorithm>
#include <random>
#include <ranges>

#include "ir/core/build.h"
#include "ir/core/traverse.h"
#include "passes/codegen/threads.h"
#include "passes/kernel.h"
#include "passes/opt/optimize.h"

namespace tenet {
namespace {

using Kind = Action::Kind;

constexpr int kMostAttempts = 12;
/// Stops a kernel from growing until it takes seconds to compile.
constexpr double kMostLoweredNodes = 1500;

/// Stops stages and folds from repeating their work until it takes minutes to run.
constexpr double kMostAddedTrips = 1e6;
/// A GPU sets these aside for every thread that it can run at once, in each process.
constexpr double kMostAddedBytesOfAThread = 4096;
/// As the trips above, for kernels that may be simulated.
constexpr double kMostAddedTripsInGroups = 2e4;

/// How often the busiest loop's body runs. A loop runs on every trip of the innermost loop that it uses,
/// and so of all the loops around that one, whether or not it uses them too. Every warp runs it, busy or not.
double most_trips(UOp kernel) {
  std::unordered_map<UOp, double> trips;
  double most = 0;
  for (const UOps nodes = toposort(kernel); const UOp node : std::views::reverse(nodes)) {
    double count = 1;
    for (const UOp range : node.free_ranges()) count = std::max(count, trips[range]);
    for (const UOp range : node.bound_ranges()) {
      count *= is_thread(range.role()) ? 1 : static_cast<double>(range.extent());
      trips[range] = std::max(trips[range], count);
    }
    most = std::max(most, count);
  }
  return most * static_cast<double>(Threads(kernel).shape().warps);
}

double lowered_size(UOp kernel, const Target& target) {
  double size = 0;
  for (const UOp node : toposort(kernel)) {
    double copies = has_flag(node.op(), Transcendental) ? 50 : 1;
    for (const UOp range : node.free_ranges()) {
      const bool is_vector = range.role() == Role::Vector;
      if (range.role() == Role::Unrolled || (is_vector && target.has_groups()))
        copies *= static_cast<double>(range.extent());
      if (!is_vector || target.has_groups()) continue;
      // Where a machine cannot gather or scatter under a mask, LLVM makes a branch for each lane, and takes
      // quadratic time over them.
      const auto lanes = static_cast<double>(range.extent());
      copies *= 1 + (node.op() == Op::Load || node.op() == Op::Store ? lanes * lanes : lanes) / 16;
    }
    size += copies;
  }
  return size;
}

/// Uses the engine's raw output, because the standard distributions differ between libraries.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  int64_t below(size_t count) { return static_cast<int64_t>(engine_() % count); }

  Ints shuffled_ids(std::span<const UOp> ranges) {
    Ints ids;
    for (const UOp range : ranges) {
      ids.push_back(range_id(range));
      std::swap(ids.back(), ids[below(ids.size())]);
    }
    return ids;
  }

 private:
  std::mt19937_64 engine_;
};

Action draw(const KernelEditor& editor, const UOps& ranges, Dice& dice) {
  constexpr std::array kKinds = {
      Kind::Split,     Kind::Split,     Kind::Merge,       Kind::Reorder,   Kind::Peel,      Kind::Vectorize,
      Kind::Vectorize, Kind::Unroll,    Kind::Parallelize, Kind::Stage,     Kind::Prefetch,  Kind::Factor,
      Kind::Stage,     Kind::OverLanes, Kind::OverLanes,   Kind::OverLanes, Kind::OverWarps, Kind::OverWarps,
      Kind::Pipeline,  Kind::Pipeline,  Kind::Swizzle,     Kind::Pad};
  constexpr size_t kKindsForCores = 12;
  constexpr std::array kAmounts = {1, 2, 2, 3, 4, 4, 5, 8, 16};
  const Kind kind =
      kKinds[dice.below(editor.context().target().has_groups() ? kKinds.size() : kKindsForCores)];
  const UOp range = ranges[dice.below(ranges.size())];
  const std::span<const UOp> nest = editor.binder(range_id(range)).bound_ranges();
  Action action{kind, {range_id(range)}};
  if (kind == Kind::Split) action.amount = kAmounts[dice.below(kAmounts.size())];
  if (kind == Kind::Pipeline) action.amount = 2 + dice.below(3);
  if (kind == Kind::Reorder) action.loops = dice.shuffled_ids(nest);
  if (kind == Kind::Merge && range != nest.back())
    action.loops.push_back(range_id(*(std::ranges::find(nest, range) + 1)));
  if (kind == Kind::Prefetch) {
    // The next trip of a loop around this one.
    const UOps around = concatenated(editor.binder(range_id(range)).free_ranges(), nest);
    action.loops.insert(action.loops.begin(), range_id(around[dice.below(around.size())]));
  }
  if (const UOps values = stageable_values(editor.kernel()); kind == Kind::Stage && !values.empty()) {
    action.amount = dice.below(values.size());
    action.loops = dice.shuffled_ids(values[action.amount].free_ranges());
    action.loops.resize(dice.below(action.loops.size() + 1));
  }
  if (const UOps stages = find_all(editor.kernel(), Op::Stage);
      (kind == Kind::Swizzle || kind == Kind::Pad) && !stages.empty())
    action = {kind, {}, position_of_value(editor.kernel(), stages[dice.below(stages.size())])};
  return action;
}

}  // namespace

ActionChooser random_actions(uint64_t seed) {
  return [seed](KernelEditor& editor, const std::vector<bool>& constant) {
    const Target& target = editor.context().target();
    Dice dice(hash_combine(seed, toposort(editor.kernel()).size()));
    // Chance alone would never make a shared tile, or a step of a tensor core, for other actions to disturb.
    if (target.has_groups() && dice.below(4) == 0) apply_heuristic(editor, constant);
    const double trip_limit =
        most_trips(editor.kernel()) + (target.has_groups() ? kMostAddedTripsInGroups : kMostAddedTrips);
    const double private_limit =
        target.has_groups() ? footprint_of(editor.kernel()).private_bytes + kMostAddedBytesOfAThread : 0;
    for (int64_t attempts = dice.below(kMostAttempts + 1); attempts > 0; --attempts) {
      const UOps ranges = find_all(editor.kernel(), Op::Range);
      if (ranges.empty()) return;
      editor.try_apply(draw(editor, ranges, dice), [&](UOp kernel) {
        return lowered_size(kernel, target) <= kMostLoweredNodes && most_trips(kernel) <= trip_limit &&
               (!target.has_groups() || footprint_of(kernel).private_bytes <= private_limit);
      });
    }
  };
}

}  // namespace tenet
