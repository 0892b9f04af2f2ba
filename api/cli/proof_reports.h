#pragma once

// The forms in which `tenet prove` reports. docs/ci.md describes them.

#include "api/cli/report.h"
#include "api/cli/status.h"
#include "verify/prover.h"

namespace tenet::cli {

/// Something about a rule that has no bearing on its truth.
struct Warning {
  std::string kind;     ///< as in "never-fires"
  std::string message;  ///< a clause that follows the rule's name
};

struct ProofResult {
  const Rule* rule;
  Judgement judgement;
  Status status;
  std::vector<Warning> warnings;
};

/// Tables come in the order of their first rules.
std::vector<std::vector<ProofResult>> by_table(std::span<const ProofResult> results);

Json to_json(const std::optional<Counterexample>& example);

Json::Object json_report(std::span<const ProofResult> results);
std::string junit_report(std::span<const ProofResult> results);
Json::Object sarif_report(std::span<const ProofResult> results);

/// A page that lists the rules, with the scope of each proof.
std::string markdown_report(std::span<const ProofResult> results);

}  // namespace tenet::cli
