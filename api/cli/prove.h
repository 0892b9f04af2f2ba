#pragma once

#include <string>
#include <vector>

#include "api/cli/status.h"
#include "rules/rule.h"
#include "verify/prover.h"

namespace tenet::cli {

struct ProveOptions {
  std::vector<std::string> files;  ///< if there are none, the shipped rules are proved
  double timeout = ProverOptions().timeout;
  bool no_cache = false;
  bool strict = false;
  std::string report;
};

/// `tenet prove`.
Status prove(const ProveOptions& options);

/// The rules in the files of `--rules`. Throws Refusal unless each is proved or bounded.
std::vector<Rule> load_proved_rules(std::span<const std::string> files);

struct ProofSummary {
  Status status;
  std::string text;  ///< one line, as in "90 rules: 78 proved, 12 bounded"
};

/// For `tenet check`. Prints only the rules that fail.
ProofSummary prove_shipped_rules(bool no_cache = false);

}  // namespace tenet::cli
