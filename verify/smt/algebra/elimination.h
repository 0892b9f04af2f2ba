#pragma once

// Decides formulas that divide by unknowns, as one would on paper: write each dividend as `q * b + r`,
// substitute that, cancel, and reason about the signs of what is left. branch.h and linearize.h say why each
// step is sound.

#include "verify/smt/deadline.h"
#include "verify/smt/query.h"
#include "verify/smt/solver.h"

namespace tenet::smt {

/// Its model is equations that give the formula's integer constants their values in a likely solution.
using Elimination = Answer<std::optional<z3::expr>>;

using Checker = std::function<ModelAnswer(const z3::expr& formula, unsigned resource_limit)>;

/// `formula` includes the definitions of the divisions, and no quantifier.
/// `check` gets the cases that linear arithmetic leaves open.
/// The search ends once `resource_limit` is spent or the deadline passes.
Elimination eliminate_divisions(const z3::expr& formula, const std::vector<Division>& divisions,
                                unsigned resource_limit, const Checker& check, const Deadline& deadline);

}  // namespace tenet::smt
