#pragma once

#include <map>
#include <mutex>

#include "support/digest.h"
#include "verify/prover/export.h"
#include "verify/prover/prover.h"

namespace tenet {

/// Gives obligations to the cvc5 that the options name. Threads may share one.
class SecondSolver {
 public:
  explicit SecondSolver(const ProverOptions& options) : options_(options) {}

  /// Asks about those that Z3 found to have no solution, each for a twentieth of the timeout. If cvc5 finds
  /// one, the judgement becomes Unknown. Throws MissingError if cvc5 cannot be run.
  void review(std::span<const Obligation> obligations, Judgement& judgement);

 private:
  /// "sat", "unsat", "unknown" or an error.
  std::string answer_to(const Obligation& obligation);

  const ProverOptions& options_;
  std::mutex mutex_;
  std::map<Digest, std::string> answers_;  ///< a rule often makes the same query at each of its types
};

}  // namespace tenet
