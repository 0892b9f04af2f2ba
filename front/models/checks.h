#pragma once

// Running a program together with its checks.

#include "backends/driver/engine.h"
#include "ir/program/checks.h"

namespace tenet {

/// As `compile`, but the findings are computed beside the results, and each run enforces them in order.
std::unique_ptr<Executable> compile_checked(UOp sink, std::vector<DataCheck> checks,
                                            const CompileOptions& options,
                                            const ProgramCompiler& compiler = compile);

}  // namespace tenet
