#pragma once

#include <map>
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

  /// For a rule with named ops or reductions of tensors, the pattern is most often well formed.
  Assignment next();

  /// The same sizes, lists and scalars.
  Assignment with_new_elements(Assignment assignment);

  /// How many assignments can be replayed in the time that `count` take for a rule of ordinary size.
  int affordable(int count) const;

 private:
  int64_t below(int64_t count) { return static_cast<int64_t>(random_() % count); }
  Assignment any_assignment();
  Ints draw_ranks();
  int64_t draw_size();
  Ints fitting_list(int variable, int64_t rank);
  /// The edge values, and the rule's literals with their neighbours.
  std::vector<Scalar>& pool_of(DType type);
  Scalar draw(DType type);
  Assigned draw(int variable, const Ints& ranks);

  const RuleInstance& instance_;
  bool tame_floats_;
  bool has_whole_ops_;
  /// By variable: the term that takes it as a list or as an attribute in the pattern, or null.
  std::vector<const Term*> takers_;
  std::vector<int> extents_;
  std::map<DType, std::vector<Scalar>> pools_;
  std::vector<Assigned> blanks_;  ///< by variable, with the bounds that the rule mentions
  std::mt19937_64 random_;
  int64_t drawn_ = 0;
  /// Operands fit one another more often if most of their sizes are the same.
  int64_t usual_size_ = 1;
  int64_t odd_percent_ = 0;
  bool small_ = true;  ///< of the current variable
};

}  // namespace tenet
