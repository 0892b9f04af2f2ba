#pragma once

#include "api/cli/report.h"
#include "api/cli/status.h"
#include "fuzz/campaign.h"

namespace tenet::cli {

struct FuzzOptions {
  fuzz::Campaign campaign;
  std::optional<int64_t> cases;
  std::optional<double> seconds;
  std::optional<int64_t> only_case;
  std::vector<std::string> disabled;
  std::string output_dir;
  std::string report;
};

/// `tenet fuzz`.
Status fuzz_backend(const FuzzOptions& options);

struct CampaignSummary {
  Status status;
  Json::Object fields;
};

/// Runs a campaign, and prints each failure and then one line of totals. Reproducers go to `output_dir`,
/// unless that is empty.
CampaignSummary run_and_print(fuzz::Campaign campaign, const std::string& output_dir = "");

}  // namespace tenet::cli
