#pragma once

// Decides formulas that divide by unknowns, as one would on paper: write each dividend as `q * b + r`,
// substitute that, cancel, and reason about the signs of what is left. branch.h and linearize.h say why each
// step is sound.

#include <optional>

#include "verify/smt/query.h"

namespace tenet::smt {

struct Elimination {
  z3::check_result result;
  /// With `sat`: equations that give the formula's integer constants their values in a likely solution.
  std::optional<z3::expr> values;
};

/// Checks a formula under a resource limit, and gives a model if it is `sat`.
using Checker =
    std::function<std::pair<z3::check_result, std::optional<z3::model>>(const z3::expr&, unsigned limit)>;

/// `formula` includes the definitions of the divisions, and no quantifier.
/// `check` gets the cases that linear arithmetic leaves open.
/// The search ends once `resource_limit` is spent or `is_out_of_time`.
Elimination eliminate_divisions(const z3::expr& formula, const std::vector<Division>& divisions,
                                unsigned resource_limit, const Checker& check,
                                const std::function<bool()>& is_out_of_time);

}  // namespace tenet::smt
