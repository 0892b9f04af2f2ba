#pragma once

// One group of rules: proved, loaded together, and run on programs that match them.

#include "fuzz/rules/rule_report.h"

namespace tenet::fuzz {

/// Every rule gets a quick proof. One that is left unknown gets a thorough one, if a program shows it false.
enum class ProofEffort : uint8_t { Quick, Thorough };

/// What gives the verdicts. Tests pass provers with planted faults.
using RuleProver = std::function<Judgement(const Rule& rule, ProofEffort effort)>;

/// Tenet's prover, on a budget of solver steps. `seconds` is for one rule at one type.
RuleProver budgeted_prover(double seconds);

/// `lines` are rules, numbered from `first`. Their programs depend only on the seed and those numbers.
RuleReport try_rules(std::span<const std::string> lines, int64_t first, uint64_t seed,
                     const RuleProver& prover);

/// As one group, with the prover's whole budget and many more programs. They are numbered from 0. In a
/// failure, `rules` only quotes them, without their types.
RuleReport try_rule_file(std::span<const Rule> rules);

}  // namespace tenet::fuzz
