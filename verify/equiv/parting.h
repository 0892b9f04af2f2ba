#pragma once

// Finds the first node of each program that has no counterpart in the other.

#include "verify/equiv/search.h"

namespace tenet::equiv {

/// The tensors of the nodes of both programs.
UOps node_results(const Claim& claim);

/// Those of them that have nearly the values of one in the other program, on the inputs of a sighting.
/// Gives none if the difference was too small to trace, or the time runs out.
std::unordered_set<UOp> agreeing_results(const Claim& claim, const Sighting& sighting, double rounding,
                                         const Deadline& deadline);

/// `matched` has the tensors that are known to have a counterpart. A node counts as matched too if one of
/// those is computed from it.
Parting parting_of(const Claim& claim, size_t result, const std::unordered_set<UOp>& matched);

}  // namespace tenet::equiv
