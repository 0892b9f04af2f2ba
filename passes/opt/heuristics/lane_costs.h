#pragma once

#include "passes/opt/heuristics/tuning.h"

namespace tenet {

/// A step of a fold waits for the step before it; this many independent vectors hide that wait.
inline constexpr int64_t kAccumulators = 4;

/// Finds the loop along which lanes cost the least, be they those of a vector or of a warp.
class LaneCosts {
 public:
  struct Choice {
    UOp range;  ///< null to use no lanes
    double cycles;
  };

  LaneCosts(const Tuning& tuning, int64_t lanes) : tuning_(tuning), lanes_(lanes) {}

  Choice best_for_nest(UOp nest) const;
  Choice best_for_fold(UOp fold) const;

  int64_t lanes() const { return lanes_; }
  /// Fewer, if the loop is short.
  int64_t lanes_along(UOp range) const;
  bool is_strided(UOp access, UOp range) const;

 private:
  /// The cost of all runs of `node` if `range`, which may be null, has the lanes.
  double cycles(UOp node, UOp range) const;
  double fold_cycles(UOp fold, UOp range) const;
  double nest_cycles(UOp nest, UOp range) const;
  /// Whether lanes can be given to `range`: no stage lives inside it.
  static bool is_candidate(UOp binder, UOp range);

  const Tuning& tuning_;
  int64_t lanes_;
};

}  // namespace tenet
