#pragma once

// How the Lane and Warp loops of a kernel become the threads of a group. Every thread runs all of the kernel.
// In each End or Fold, the Lane loops are the digits of its lane's number, and the Warp loops of its warp's.

#include "passes/codegen/linear.h"

namespace tenet {

/// What every buffer in shared memory, and each warp's part of one, is aligned to.
inline constexpr int64_t kSharedAlignment = 16;

/// Whether the threads fill a Stage together. If not, each fills one of its own.
bool is_shared(UOp stage);
/// Its elements, and those up to the next aligned address.
int64_t padded_size(UOp stage);
/// How many fillings of a Stage its buffer holds at once.
int64_t slots_of(UOp stage);
/// How many unused elements follow each of its rows.
int64_t padding_of(UOp stage);
UOp with_layout(UOp stage, int64_t slots, int64_t padding);
/// Whether a Stage could be filled for a later trip of this loop, with no other stage or fold in tow.
bool can_fill_early(UOp stage, UOp range);

/// Warps cannot read each other's registers, so a Fold over them becomes a shared Stage of their totals, and
/// a Fold over that.
UOp stage_partial_folds(UOp kernel);

/// Gives each Stage that has padding a buffer with longer rows. No access reaches the gaps.
UOp pad_rows(UOp kernel);

class Threads {
 public:
  explicit Threads(UOp kernel);

  GroupShape shape() const { return shape_; }
  /// The Thread that numbers the lanes, and then that of the warps. One that has a single value is left out.
  const UOps& numbers() const { return numbers_; }

  /// The value of each thread loop among a binder's ranges. A thread that has no trip repeats another's.
  std::vector<std::pair<UOp, UOp>> counters(std::span<const UOp> ranges) const;
  /// The bool that says whether this thread is among the first so many. Null if all are.
  UOp is_among(GroupShape busy) const;

  /// Of a shared Stage: one for each warp if it depends on the warp, and otherwise one.
  int64_t copies_of(UOp stage) const;
  /// The value of a Fold over lanes, in all of them, from each one's own total.
  UOp combine_lanes(UOp fold, UOp initial, UOp total) const;

 private:
  GroupShape shape_;
  UOps numbers_;
};

/// The most memory that a kernel's stages take, once it is lowered.
struct Footprint {
  double shared_bytes = 0;   ///< of a group
  double private_bytes = 0;  ///< of a thread
};

Footprint footprint_of(UOp kernel);

}  // namespace tenet
