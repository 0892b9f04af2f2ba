#pragma once

#include "api/cli/report.h"
#include "backends/engine.h"

namespace tenet::cli {

/// Compiles the program, and gives each kernel's ProgramSpec as text. It also lists them in `report`, under
/// `programs`.
std::string emit_specs(UOp sink, const CompileOptions& options, Json::Object& report);

}  // namespace tenet::cli
