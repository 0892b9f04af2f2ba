#pragma once

// The forms in which `tenet prove` and `tenet infer` report. docs/proving.md describes them.

#include "api/cli/reports/json.h"
#include "api/cli/status.h"

namespace tenet::cli {

/// As in "rules/mine.rules:7:1".
std::string place_of(const Proof& proof);

/// Each table's name and proofs, in the order of their first rules.
std::vector<std::pair<std::string, std::vector<Proof>>> by_table(std::span<const Proof> proofs);

Json proof_entry(const Proof& proof);
Json inference_entry(const Inference& inference);

std::string junit_report(std::span<const Proof> proofs, bool strict);
Json sarif_report(std::span<const Proof> proofs, bool strict);

/// A page that lists the rules, with the scope of each proof.
std::string markdown_report(std::span<const Proof> proofs);

}  // namespace tenet::cli
