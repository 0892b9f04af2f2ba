#pragma once

// Reads a linear program's integer instructions as index arithmetic wherever they cannot wrap. That undoes
// the shifts, masks and magic multipliers that lowering made of divisions.

#include "verify/validate/values/terms.h"

namespace tenet::safety {

using values::Term;
using values::TermList;
using values::Terms;

/// The value of each instruction that gives an integer or a bool. Of a vector, it is that of one lane.
using Values = std::unordered_map<UOp, Term>;

/// The value of an elementwise instruction whose operands all have one. Throws GaveUp or IndexOverflow.
Term integer_value(Terms& terms, UOp instruction, const Values& values);

}  // namespace tenet::safety
