#pragma once

#include "api/cli/rule_files.h"
#include "api/cli/status.h"

namespace tenet::cli {

struct ProveOptions {
  std::vector<std::string> files;  ///< if there are none, the shipped rules are proved
  ProverFlags prover;
  std::string shard = "1/1";
  bool strict = false;
  bool no_lint = false;
  // Where to write each report. One with no path is not written.
  std::string report;
  std::string junit;
  std::string sarif;
  std::string markdown;
  std::string smt_lib;
};

/// If `strict`, a rule that is only bounded is undecided.
Status status_of(Verdict verdict, bool strict = false);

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
