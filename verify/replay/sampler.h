#pragma once

#include <random>

#include "rules/language/rule.h"
#include "verify/replay/assignment.h"

namespace tenet {

/// The values of a type at which arithmetic changes its behaviour, and a few plain ones.
std::vector<Scalar> edge_values(DType type);

/// Draws assignments for a rule, which depend only on the seed. They ignore the guard.
class Sampler {
 public:
  /// With `tame_floats`, every float is small and round, so that rounding hardly shows.
  Sampler(const RuleInstance& instance, bool tame_floats, uint64_t seed = std::mt19937_64::default_seed);

  Assignment next();

  /// How many assignments can be replayed in the time that `count` take for a rule of ordinary size.
  int affordable(int count) const;

 private:
  int64_t below(int64_t count) { return static_cast<int64_t>(random_() % count); }
  Scalar draw(DType type);
  Assigned draw(int variable, const Ints& ranks);

  const RuleInstance& instance_;
  bool tame_floats_;
  std::vector<int> extents_;
  /// By type: its edge values, and the rule's literals with their neighbours.
  std::vector<std::vector<Scalar>> pools_;
  std::vector<Assigned> blanks_;  ///< by variable, with the bounds that the rule mentions
  std::mt19937_64 random_;
  int64_t drawn_ = 0;
  bool small_ = true;  ///< of the current variable
};

}  // namespace tenet
