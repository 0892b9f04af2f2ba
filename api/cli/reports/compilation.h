#pragma once

// What was found of one compilation.

#include <tenet/driver.h>

#include <cstdio>

#include "api/cli/reports/json.h"

namespace tenet::cli {

/// The fields `kinds` and `findings`.
Json details_of(const api::Validation& validation);

/// If there is one, prints it to `out` and adds `validation` to the report. Gives its verdict, or Proved.
api::Verdict report_validation(const std::optional<api::Validation>& validation, std::FILE* out,
                               Json& report);

/// Each with its `name` and `op`.
Json node_entries(const std::vector<api::ModelNode>& nodes);

Json fusion_entry(const api::FusionDecision& decision);

}  // namespace tenet::cli
