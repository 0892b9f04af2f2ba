#pragma once

#include "verify/prover/prover.h"

namespace tenet {

/// The rule as the rewriter may use it, given its judgement, which must be Proved or Bounded. Above its
/// bound, a bounded rule fires only once the solver has proved that use of it, with those very sizes and
/// lists.
Rule fit_for_use(const Rule& rule, const Judgement& judgement, const ProverOptions& options = {});

}  // namespace tenet
