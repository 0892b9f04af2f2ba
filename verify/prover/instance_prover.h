#pragma once

#include "verify/prover/export.h"
#include "verify/prover/prover.h"
#include "verify/smt/rule_solver.h"

namespace tenet {

/// Judges a rule at one choice of its types. `obligations`, unless it is null, gets the queries that the
/// verdict rests on or, if there is no proof, those that a proof would need.
Judgement prove_instance(const RuleInstance& written, Licences licences, const ProverOptions& options,
                         smt::ProvedQueries& proved, std::vector<Obligation>* obligations = nullptr);

/// Whether the rule is proved in this one case.
bool prove_case(const RuleInstance& instance, Licences licences, const Case& part,
                const ProverOptions& options);

}  // namespace tenet
