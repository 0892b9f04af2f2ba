#pragma once

#include "api/cli/rule_files.h"
#include "api/cli/status.h"

namespace tenet::cli {

struct InferOptions {
  std::vector<std::string> files;
  ProverFlags prover = {.timeout = 20};
  std::string report;
};

/// `tenet infer`.
Status suggest_guards(const InferOptions& options);

}  // namespace tenet::cli
