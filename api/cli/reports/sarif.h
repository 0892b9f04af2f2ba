#pragma once

// SARIF 2.1.0, which code scanning reads.

#include <span>

#include "api/cli/reports/json.h"

namespace tenet::cli {

/// What SARIF calls a rule: a kind of finding.
struct SarifCheck {
  const char* id;
  const char* level;
  const char* summary;
  const char* help;
};

/// The place of a finding. The `region` is null in a file that has no lines.
Json sarif_location(const std::string& file, const Json& region);

/// `fingerprints` tell a finding from others, from one run to the next.
Json sarif_result(std::string_view check, const char* level, std::string_view message, const Json& location,
                  const Json& fingerprints);

Json sarif_log(std::span<const SarifCheck> checks, const Json::array_t& results);

}  // namespace tenet::cli
