#pragma once

#include "ir/core/node.h"
#include "support/cancellation.h"

namespace tenet::eval {

/// The values of tensor-stage nodes whose sizes are fixed, or are computed by them.
std::vector<Array> evaluate_tensors(std::span<const UOp> roots, const Inputs& inputs,
                                    const Cancellation& cancellation = {});

/// The input that a Param names; for a state that has none, zeros. Throws InputError if it is missing, or has
/// another type or shape than the Param has at these sizes.
Array input_of(UOp param, const Inputs& inputs, const SizeValues& sizes = {});

}  // namespace tenet::eval
