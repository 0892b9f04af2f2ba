#pragma once

// The searches behind the rules for quotients and remainders. Each takes a dividend `x` and a constant `c`.

#include "ir/node.h"

namespace tenet {

/// `q, r = split(x, c)`: x == q * c + r, where r is simpler to divide than x. Proposes nothing if q would be
/// 0.
UOps propose_split(std::span<const UOp> arguments);

/// `q, r = residue(x, c)`: the same for a remainder, which drops q and so can let it grow.
UOps propose_residue(std::span<const UOp> arguments);

/// `g, q, r = factor(x, c)`: x == q * g + r with 0 <= r < g, for a large g > 1 that divides c.
UOps propose_factor(std::span<const UOp> arguments);

}  // namespace tenet
