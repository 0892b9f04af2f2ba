#pragma once

#include "verify/cache.h"
#include "verify/prover.h"

namespace tenet {

/// Judges a rule at one choice of its types.
Judgement prove_instance(const RuleInstance& instance, Licences licences, const ProverOptions& options,
                         ProofCache& cache);

}  // namespace tenet
