#pragma once

// What a campaign on rules has found.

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

}  // namespace tenet::fuzz
