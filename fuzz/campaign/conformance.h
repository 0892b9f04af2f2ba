#pragma once

// What every back end must get right: each op at each type on edge values, and the programs in
// fuzz/conformance/ under the heuristic's loop actions and under random ones.

#include "fuzz/campaign/subject.h"

namespace tenet::fuzz {

/// As in "ops_f32" and "matmul".
std::vector<std::string> conformance_checks();

/// Runs one of them, in a process of its own. With `is_thorough` it has every transcendental op at every
/// type, and more draws of loop actions.
std::optional<Fault> check_conformance(const std::string& check, const Subject& subject,
                                       bool is_thorough = false);

}  // namespace tenet::fuzz
