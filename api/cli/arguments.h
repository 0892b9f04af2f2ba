#pragma once

#include "api/cli/status.h"

namespace tenet::cli {

/// Reads the command line and runs the command that it names. Throws InputError on bad usage.
Status run_command_line(int argc, const char* const* argv);

}  // namespace tenet::cli
