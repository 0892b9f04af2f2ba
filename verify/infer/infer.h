#pragma once

// Finds guards under which false rules are true. docs/proving.md describes the search.

#include "verify/prover/prover.h"

namespace tenet {

/// All text is in the syntax of the rule language, and is valid at every type of the rule.
struct Inference {
  Judgement judgement;  ///< of the rule as it stands. Unless it is Refuted, nothing else is set.

  /// The clauses under which the rule was proved: its own that `added` does not imply, then those. Empty if
  /// none were found.
  std::vector<std::string> guard;
  std::vector<std::string> added;
  /// Of the `examples` on which the rule is true, how many the guard admits.
  size_t admitted = 0;
  size_t examples = 0;

  /// Clauses to add that passed every test and admit more than `added`, but were not proved.
  std::vector<std::string> unproved;
  /// Further licences under which the rule was proved with no new clause.
  std::vector<std::string> licences;
  std::string reason;  ///< why there is no guard
};

/// Told of each rule's result as soon as it and all before it are known, one call at a time.
using InferenceListener = std::function<void(const Rule& rule, const Inference& inference)>;

/// `options.timeout` bounds all the work on one rule. Results repeat unless it ends a search.
void infer_guards(std::span<const Rule> rules, const ProverOptions& options,
                  const InferenceListener& listener);

/// For people: the judgement, and below it what was found.
std::string describe(const Rule& rule, const Inference& inference);

}  // namespace tenet
