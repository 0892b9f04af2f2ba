#pragma once

#include "passes/opt/actions.h"

namespace tenet {

/// Edits loops by their ids. Where there is no such loop, nothing happens.
class LoopTools {
 public:
  static constexpr int64_t kNoLoop = -1;

  explicit LoopTools(KernelEditor& editor) : editor_(editor) {}

  /// 1 if there is no such loop.
  int64_t extent(int64_t id) const;
  /// Gives a new inner loop of `amount` trips, unless that is 1.
  int64_t split(int64_t id, int64_t amount);
  /// Splits, and applies the action to the inner loop, which takes fewer trips if the loop has no more.
  void split_off(int64_t id, int64_t amount, Action::Kind kind);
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
