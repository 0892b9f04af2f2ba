#pragma once

#include "rules/rule.h"

namespace tenet {

/// The greatest rank at which a tensor rule is proved, and so the greatest at which it fires.
inline int rank_bound(const RuleInstance& instance) {
  // The proof takes every combination of ranks, so a rule with many classes gets a lower bound.
  constexpr int kMostCombinations = 1024;
  for (int bound = 4; bound > 0; --bound) {
    int combinations = 1;
    for (int i = 0; i < instance.rank_classes && combinations <= kMostCombinations; ++i)
      combinations *= bound + 1;
    if (combinations <= kMostCombinations) return bound;
  }
  return 0;
}

}  // namespace tenet
