#pragma once

#include <memory>

#include "api/cli/report.h"

namespace tenet {

class Registry;
struct CompileOptions;

namespace cli {

/// The built-in back ends. The C compiler is the words of $CC, or else `cc`.
std::shared_ptr<const Registry> registry_from_environment();

/// Throws InputError if a flag chooses a GPU for a back end that uses none.
void check_gpu_flags(const CompileOptions& options);

/// Adds `simulated` to the report of a GPU's back end. If it is true, says so on stderr too.
void report_simulation(const CompileOptions& options, Json::Object& report);

}  // namespace cli
}  // namespace tenet
