#pragma once

// Many random cases, on several threads.

#include <limits>

#include "fuzz/differential.h"

namespace tenet::fuzz {

struct Failure {
  int64_t number;
  std::string message;
  /// A `.tenet` program whose inputs have the case's values as their defaults.
  std::string reproducer;
};

struct Campaign {
  uint64_t seed = 0;
  int64_t first_case = 0;
  int64_t cases = 1000;
  /// No case but the first is started after this long.
  double seconds = std::numeric_limits<double>::infinity();
  /// No case is started once this many have failed.
  size_t most_failures = 100;
  int jobs = 0;  ///< how many cases run at once; 0 is one for each core
  /// Each case sets `check_stages` and `random_actions` itself.
  CompileOptions compile = {.math = MathMode::Exact};
  Compiler compiler = tenet::compile;
  /// Told of each failure as it is found, by one thread at a time.
  std::function<void(const Failure&)> on_failure;
};

struct CampaignReport {
  int64_t cases = 0;  ///< they are numbered from `first_case` without a gap
  double seconds = 0;
  int64_t median_ops = 0;
  double share_with_reductions = 0;
  std::vector<Failure> failures;  ///< by number
};

/// The command line that runs one case of the campaign again.
std::string command_for(const Campaign& campaign, int64_t number);

/// Throws InputError for MathMode::Fast, and MissingError if the back end is not available.
CampaignReport run_campaign(const Campaign& campaign);

}  // namespace tenet::fuzz
