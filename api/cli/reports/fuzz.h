#pragma once

// What `tenet fuzz` has found, as JSON, JUnit XML and text.

#include "api/cli/reports/json.h"
#include "api/cli/status.h"

namespace tenet::cli {

struct FuzzResult {
  /// What each campaign in it ran: `backend`, `math`, `seed`, `shard` and `exec`.
  std::vector<Json> campaigns;
  FuzzReport report;
};

Json identity_of(const FuzzOptions& campaign);

Json json_of(const FuzzResult& result);
/// Reads what `json_of` gave in this or an earlier release. Throws InputError.
FuzzResult read_fuzz_report(const std::string& path);

std::string junit_of(const FuzzResult& result);

/// The totals, the coverage and the groups of failures. With `lists_goals`, also what was not reached.
std::string summary_of(const FuzzResult& result, bool lists_goals);

}  // namespace tenet::cli
