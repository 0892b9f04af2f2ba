#pragma once

// Proposes guards that fit all that is known of a rule so far.

#include "verify/infer/grammar.h"
#include "verify/infer/search.h"

namespace tenet::infer {

/// Conjunctions, of which one must hold.
using Guard = std::vector<Conjunction>;

class Learner {
 public:
  /// The rule must outlive this.
  Learner(const Rule& rule, std::vector<Condition> conditions, const Evidence& evidence);

  /// `guard` with the best further alternative, or nothing if none is worth its length. The first alternative
  /// pins no variable to one value.
  std::optional<Guard> widened(Guard guard) const;

  void learn_failures(const Examples& failing);
  /// Stops proposing the costliest condition of the conjunction.
  void avoid(const Conjunction& conjunction);

  /// The examples on which the rule holds and the guard does too.
  Examples admitted_by(const Guard& guard) const;
  /// The conditions that all alternatives share are clauses of their own.
  std::vector<std::string> clauses_of(const Guard& guard) const;

 private:
  Bits left_out_by(const Guard& guard) const;
  bool pins_a_variable(const Conjunction& conjunction, const Bits& admitted) const;
  bool varies(size_t variable, const Bits& admitted) const;

  const Rule& rule_;
  std::vector<Condition> conditions_;
  Examples holding_;
  std::vector<bool> varies_;  ///< by variable: whether the rule's own guard leaves it more than one value
  // By condition.
  std::vector<Bits> on_holding_;
  std::vector<Bits> on_failing_;
  std::vector<bool> avoided_;
};

}  // namespace tenet::infer
