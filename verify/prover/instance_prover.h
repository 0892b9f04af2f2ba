#pragma once

#include "verify/prover/prover.h"
#include "verify/prover/second_solver.h"
#include "verify/smt/rule_solver.h"

namespace tenet {

/// Judges one of the rule's instances. With an export directory, it writes there the queries that the verdict
/// rests on or, if there is no proof, those that a proof would need.
Judgement prove_instance(const Rule& rule, const RuleInstance& written, const ProverOptions& options,
                         smt::ProvedQueries& proved, SecondSolver& second_solver);

}  // namespace tenet
