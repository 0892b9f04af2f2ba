#pragma once

// What a rule's licences let one firing of it change.

#include <unordered_map>
#include <unordered_set>

#include "fuzz/rules/real_interval.h"
#include "fuzz/rules/rule_programs.h"

namespace tenet::fuzz {

enum class Correctness : uint8_t { Right, Unjudged, Wrong };

/// Judges the elements at which the evaluator gives `before` and `after` different values. It says Wrong only
/// where no rounding and no assumption of the licences explains that.
class LicensedFiring {
 public:
  /// The rule and the program must outlive it.
  LicensedFiring(const Rule& rule, const RuleProgram& program, UOp before, UOp after);

  /// `position` counts through the output of `sink_for(before, before.free_ranges())`. Throws IndexOverflow.
  Correctness judge(int64_t position);

 private:
  using RealIntervals = std::vector<RealInterval>;

  Correctness compare(int64_t position);
  RealInterval at(UOp node, int64_t position);
  RealInterval worked_out(UOp node, int64_t position);
  RealInterval computed(UOp node, int64_t position);
  RealInterval loaded(UOp load);
  RealInterval reduced(UOp fold);
  RealInterval reduced_along_axes(UOp reduce, int64_t position);
  RealInterval leaf(UOp node, Scalar value) const;
  void set_counters(std::span<const UOp> ranges, int64_t position);

  bool allow_for_folding();
  RealIntervals foldable_values(const Term& term, const RuleInstance& instance);

  const Rule& rule_;
  const RuleProgram& program_;
  UOp before_;  ///< at the program's live sizes, as is `after_`
  UOp after_;
  std::unordered_set<UOp> matched_;  ///< `before_`, and all that it reaches
  std::unordered_map<UOp, int64_t> counters_;
  std::map<std::pair<UOp, int64_t>, RealInterval> known_;  ///< by node and position, at the present counters
  std::unordered_map<UOp, Array> origins_;  ///< for each element of a movement op, 1 + the one it takes, or 0
  /// For a constant that may be the rounded value of a term of the rule, all that it may stand for.
  std::unordered_map<UOp, RealInterval> folded_;
  std::optional<bool> knows_folding_;
};

}  // namespace tenet::fuzz
