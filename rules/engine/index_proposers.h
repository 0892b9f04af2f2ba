#pragma once

// The searches behind the rules for quotients and remainders. `x` is a sum and `c` is a constant.

#include "ir/core/node.h"

namespace tenet {

/// `q, r = split(x, c)`: x == q * c + r, where r is simpler to divide than x. Proposes nothing if q would be
/// 0.
UOps propose_split(std::span<const UOp> arguments);

/// `q, r = residue(x, c)`: the same for a remainder, which drops q and so can let it grow.
UOps propose_residue(std::span<const UOp> arguments);

/// `g, q, r = factor(x, c)`: x == q * g + r with 0 <= r < g, for a large g > 1 that divides c.
UOps propose_factor(std::span<const UOp> arguments);

/// `g, q, r = coarsen(x, c)`: the same for a quotient, which drops r and so can let a term go to both.
UOps propose_coarsen(std::span<const UOp> arguments);

/// `n = digits(x)`: the number of terms if x is a position in mixed radix, as a reshape makes; else 1.
UOps propose_digits(std::span<const UOp> arguments);

/// `n = unscaled(x)`: the number of terms with coefficient 1, which is how many operations scaling x adds.
UOps propose_unscaled(std::span<const UOp> arguments);

}  // namespace tenet
