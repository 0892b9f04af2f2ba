#pragma once

// Floats as real numbers, which is how `fast` compares them. Two kinds of value are not real.
//
// An *undefined* value comes from an op outside its domain, such as a division by zero, and so does whatever
// is computed from it. Where the first program's result is undefined, nothing is asked of the second.
//
// A *special* value is an infinity or a NaN that comes from a constant, such as an attention mask. It keeps
// its IEEE meaning, so the laws of algebra do not hold for it.

#include "ir/core/traverse.h"
#include "verify/smt/nodes.h"

namespace tenet::equiv {

struct Irregularity {
  bool may_be_special = false;
  bool may_be_undefined = false;
};

using Irregularities = std::unordered_map<UOp, Irregularity>;

bool has_special_values(const Array& array);

/// Of any element of a tensor without calls, if the program's inputs are finite. `known` keeps the answers.
Irregularity irregularity_of(UOp tensor, Irregularities& known);

/// A bool tensor that is true at least where the elements of a tensor without calls are undefined.
UOp where_undefined(UOp tensor);

/// The claim that the term `b` has the value of `a` wherever that is not undefined. A Var that is not among
/// `variables` is a real number.
z3::expr refines_over_reals(smt::NodeEncoder& encoder, UOp a, UOp b, const Irregularities& variables);

}  // namespace tenet::equiv
