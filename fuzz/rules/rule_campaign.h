#pragma once

// Many random rules, in worker processes. It tests the prover and the rewriter together.

#include <limits>

#include "fuzz/rules/rule_trial.h"

namespace tenet::fuzz {

/// Rules are loaded together in groups of this many, starting from number 0.
inline constexpr int64_t kRulesPerGroup = 4;

struct RuleCampaign {
  uint64_t seed = 0;
  int64_t first_case = 0;
  int64_t cases = 1000;  ///< how many rules
  /// No group but the first is started after this long.
  double seconds = std::numeric_limits<double>::infinity();
  /// No group is started once there are this many failures.
  size_t most_failures = 100;
  int jobs = 0;  ///< how many groups run at once; 0 is one for each core
  /// A group that takes longer is a hang.
  double timeout = 60;
  /// If it is empty, Tenet's own prover is tested.
  RuleProver prover;
  bool named_ops = false;  ///< whether each rule must call one

  std::function<void(const RuleFailure&)> on_failure;
  /// Told of the report so far, a few times a second. If it gives false the campaign ends at once.
  std::function<bool(const RuleReport&)> on_progress;
};

/// The rules and their programs do not depend on `jobs`. It forks, so no other thread may be at work.
RuleReport run_campaign(const RuleCampaign& campaign);

}  // namespace tenet::fuzz
