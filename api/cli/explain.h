#pragma once

#include "api/cli/report.h"
#include "backends/engine.h"
#include "passes/fusion/explain.h"

namespace tenet::cli {

/// The `fusions` of a report.
Json::List fusion_entries(const FusionLog& log);

/// Schedules the program, prints to `out` whether each fusion happened and why, and adds `fusions` to the
/// report.
void explain_fusions(UOp sink, const CompileOptions& options, std::FILE* out, Json::Object& report);

}  // namespace tenet::cli
