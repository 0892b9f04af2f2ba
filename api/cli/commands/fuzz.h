#pragma once

#include "api/cli/commands.h"
#include "api/cli/reports/fuzz.h"

namespace tenet::cli {

/// Runs the campaign, and prints each new kind of failure and then the totals. Each finding is written to the
/// files that the flags name as soon as it is known.
FuzzResult run_and_print(const FuzzFlags& flags);

/// `tenet fuzz --rules`.
Status run_rule_fuzzer(const FuzzFlags& flags);

}  // namespace tenet::cli
