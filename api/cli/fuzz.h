#pragma once

#include <set>

#include "api/cli/fuzz_report.h"
#include "api/cli/status.h"

namespace tenet::cli {

struct FuzzOptions {
  fuzz::Campaign campaign;
  std::optional<int64_t> cases;
  std::optional<double> seconds;
  std::optional<int64_t> only_case;
  std::string shard;
  std::vector<std::string> disabled;
  std::vector<std::string> replayed;  ///< reproducers to run, in place of a campaign
  std::vector<std::string> merged;    ///< reports to merge, likewise
  std::set<std::string> given;        ///< the flags that were used, which override a reproducer's settings
  bool shows_coverage = false;
  std::string output_dir;
  std::string report;
  std::string junit;
};

/// `tenet fuzz`.
Status fuzz_backend(const FuzzOptions& options);

/// Runs a campaign, and prints each new kind of failure and then the totals. Each finding is written to the
/// files that the options name as soon as it is known.
FuzzResult run_and_print(fuzz::Campaign campaign, const FuzzOptions& options = {});

Status status_of(const fuzz::CampaignReport& report);

}  // namespace tenet::cli
