#pragma once

// The ways in which a case can be made simpler. Each may throw InputError, or give a program that is not
// valid.

#include "fuzz/generate/generator.h"
#include "ir/core/traverse.h"

namespace tenet::fuzz {

/// The program that gives only these outputs, and the next value of each state that they need.
Case with_outputs(Case sample, UOps results, Names names);

/// With `replacement` wherever `node` was.
Case with_replaced(Case sample, UOp node, UOp replacement);
/// With a new input, which holds the tensor's value, in its place.
Case with_cut(Case sample, UOp tensor);

/// With the state as a plain input.
Case without_state(Case sample, UOp state);
/// With each dim fixed at its value.
Case without_dims(Case sample);

/// With `to` for each size that is `from`, and its inputs cut to their first or last elements.
Case with_size_changed(Case sample, int64_t from, int64_t to, bool keeps_last);

}  // namespace tenet::fuzz
