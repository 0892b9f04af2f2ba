#pragma once

// Two bit-vectors are equal if they agree at an arbitrary position. Through shifts and bit ops, that position
// maps to positions of the operands, so the solver adds a few small numbers and never builds a shifter.

#include "verify/smt/query.h"

namespace tenet::smt {

/// That they agree at a new position, about which nothing else is known. The bits of any other kind of term
/// are an unknown function of the position. So where this cannot be false they are equal, but not the
/// reverse: it must not be assumed, or negated twice.
z3::expr agree_at_any_bit(Query& query, const z3::expr& a, const z3::expr& b);

}  // namespace tenet::smt
