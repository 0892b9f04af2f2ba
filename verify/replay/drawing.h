#pragma once

// Draws instances of a rule from its guard.

#include <random>

#include "verify/replay/sampler.h"

namespace tenet {

/// How much the matcher gets to know of the variables that are not constants.
enum class Spread : uint8_t {
  Point,     ///< an integer in the guard is a Var that has one value
  Narrow,    ///< it has a few
  Constant,  ///< a variable in the guard is a Const
};

/// The clauses that can be judged before anything is proposed.
std::vector<Term> drawable_clauses(const RuleInstance& instance);

/// Whether the guard, a proposer or the result asks what is known of the variable.
bool is_examined(int variable, const RuleInstance& instance);

/// Searches for values at which the drawable clauses are true. They depend only on the seed.
class GuardSearch {
 public:
  GuardSearch(const RuleInstance& instance, bool tame_floats, uint64_t seed = std::mt19937_64::default_seed);

  /// With `false_clause`, that one must be false instead. Gives nothing if the search runs out.
  std::optional<Assignment> draw(Spread spread, int false_clause = -1);

 private:
  void set_bounds(Assignment& values, Spread spread);
  std::vector<int> misses(const Assignment& values, int false_clause) const;
  void change(Assignment& values, const Term& clause);

  const RuleInstance& instance_;
  std::vector<Term> clauses_;
  Sampler sampler_;
  std::mt19937_64 random_;
};

}  // namespace tenet
