#pragma once

#include "api/cli/fuzz.h"

namespace tenet::cli {

struct FuzzCommandOptions : FuzzOptions {
  bool tests_rules = false;
};

/// `tenet fuzz --rules`.
Status fuzz_rules(const FuzzOptions& options);

}  // namespace tenet::cli
