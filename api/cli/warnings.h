#pragma once

#include "api/cli/proof_reports.h"

namespace tenet::cli {

/// Lints each table of `rules` by itself, and gives the warnings to the results of the same rules. One that
/// is refuted or vacuous has a worse fault, and gets none.
void add_warnings(std::span<const Rule> rules, std::span<ProofResult> results);

/// Prints the first few to the standard error.
void print_warnings(std::span<const ProofResult> results);

}  // namespace tenet::cli
