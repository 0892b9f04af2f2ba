#pragma once

// The default chooser's parts for a Target that has groups of threads. Whatever turns out not to be legal is
// passed over, which leaves a kernel that is only slower.

#include "passes/opt/heuristics.h"

namespace tenet {

/// Gives every nest and fold its groups, warps, lanes and vectors.
void spread_over_groups(Tuning& tuning);

/// Gives the contraction in an End tiles in shared memory, and in registers or tensor cores. Gives the warps
/// that it takes, or does nothing and gives 0 unless its operands have rows and columns.
int64_t tile_over_warps(Tuning& tuning, UOp nest);

/// Edits loops by their ids. Where there is no such loop, nothing happens.
class LoopTools {
 public:
  static constexpr int64_t kNoLoop = -1;

  explicit LoopTools(KernelEditor& editor) : editor_(editor) {}

  /// 1 if there is no such loop.
  int64_t extent(int64_t id) const;
  /// Gives a new inner loop of `amount` trips, unless that is 1.
  int64_t split(int64_t id, int64_t amount);
  /// The same, and then the action on that loop. It takes fewer trips if the loop has no more.
  int64_t split_off(int64_t id, int64_t amount, Action::Kind kind);
  void assign(int64_t id, Action::Kind kind);
  /// Of neighbours, outermost first. Gives the loop that is left.
  int64_t merge(const Ints& ids);
  /// Moves these loops of one binder, in this order, outside its others or inside them.
  void move_outside(const Ints& ids) { move(ids, true); }
  void move_inside(const Ints& ids) { move(ids, false); }

 private:
  void move(Ints ids, bool outside);

  KernelEditor& editor_;
};

}  // namespace tenet
