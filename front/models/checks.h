#pragma once

// Running a program together with its checks.

#include <functional>

#include "backends/driver/engine.h"
#include "ir/program/checks.h"

namespace tenet {

using ProgramCompiler = std::function<std::unique_ptr<Executable>(UOp sink, const CompileOptions& options)>;

/// As `compile`, but the findings are computed beside the results, and each run enforces them in order.
std::unique_ptr<Executable> compile_checked(UOp sink, std::vector<DataCheck> checks,
                                            const CompileOptions& options,
                                            const ProgramCompiler& compiler = compile);

}  // namespace tenet
