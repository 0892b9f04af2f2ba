#pragma once

// One group of rules: proved, loaded together, and run on programs that match them.

#include <array>

#include "fuzz/judge/differential.h"
#include "verify/prover/prover.h"

namespace tenet::fuzz {

struct RuleFailure {
  int64_t number = 0;  ///< of the rule that is blamed, or else of the first in its group
  FaultKind kind = FaultKind::Mismatch;
  std::string message;
  std::string rules;    ///< a `.rules` file; empty if not even the rules could be generated
  std::string program;  ///< a `.tenet` file whose inputs have their values as defaults; empty if none ran
  std::string command;  ///< that runs its group again; a campaign sets it once the worker has replied

  auto fields() const { return std::tie(number, kind, message, rules, program); }
  auto fields() { return std::tie(number, kind, message, rules, program); }
};

struct RuleReport {
  int64_t cases = 0;
  std::array<int64_t, static_cast<size_t>(Verdict::Refuted) + 1> verdicts{};  ///< how many rules got each
  int64_t fired = 0;   ///< proved and bounded rules that fired at least once
  int64_t judged = 0;  ///< those of which a firing was judged
  int64_t firings = 0;
  int64_t unjudged_firings = 0;       ///< those of which no element could be judged
  std::vector<RuleFailure> failures;  ///< by number
  double seconds = 0;
  bool was_interrupted = false;

  int64_t count_of(Verdict verdict) const { return verdicts[static_cast<size_t>(verdict)]; }
  /// Adds another report's counts, time and failures.
  void merge(const RuleReport& other);

  auto fields() const {
    return std::tie(cases, verdicts, fired, judged, firings, unjudged_firings, failures);
  }
  auto fields() { return std::tie(cases, verdicts, fired, judged, firings, unjudged_firings, failures); }
};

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
