#pragma once

// Judges a rule on concrete values. Nothing but this can refute a rule.

#include "verify/prover/prover.h"
#include "verify/prover/reading.h"
#include "verify/replay/assignment.h"

namespace tenet {

enum class ReplayOutcome : uint8_t {
  Inapplicable,  ///< the rule claims nothing of these values, or they cannot be replayed
  Holds,         ///< the sides agree, or differ only as a licence might allow
  /// The sides are far apart even in f64. That refutes a rule over the reals unless it can be proved, since
  /// a comparison can turn one rounding into any difference.
  FarApart,
  Refutes,
};

/// `readings` are the instance's, from `readings_of`.
ReplayOutcome replay(const RuleInstance& instance, std::span<const Reading> readings,
                     const Assignment& assignment);

/// Each step that the evaluator takes on an assignment that is not Inapplicable.
Counterexample explain(const RuleInstance& instance, const Assignment& assignment);

}  // namespace tenet
