#pragma once

#include <map>

#include "ir/core/node.h"

namespace tenet::safety {

/// Which instructions of a Linear two threads of one group may be running at once. All its threads take the
/// same branches, and any branch may be taken or not.
class Barriers {
 public:
  explicit Barriers(UOp linear);

  /// Whether every way from either position to the other passes a Barrier. It is false of equal ones.
  bool separate(size_t a, size_t b) { return a != b && !reached_from(a)[b] && !reached_from(b)[a]; }

  /// The Ranges whose loops hold one.
  const UOps& loops() const { return loops_; }

 private:
  const std::vector<bool>& reached_from(size_t start);

  std::span<const UOp> nodes_;
  std::map<size_t, size_t> jumps_;  ///< where else an instruction may lead, besides to the next
  std::map<size_t, std::vector<bool>> reached_;
  UOps loops_;
};

}  // namespace tenet::safety
