#pragma once

// Random rules that define functions, and so may trap, be poison, and use any width.

#include "fuzz/generate/random.h"
#include "verify/prover/prover.h"

namespace tenet::fuzz {

/// The functions and the rule, which need a table above them. The text may be no rule. Its names end in
/// `name`.
std::string function_rule(Random& random, std::string_view name);

/// Runs each instance that has functions or proof types on many values, and on all if they are few. Gives
/// what is wrong, if the rule as written differs from what the solver is given, or fails though it was
/// proved.
std::optional<std::string> fault_in_execution(const Rule& rule, Verdict verdict);

}  // namespace tenet::fuzz
