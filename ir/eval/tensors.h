#pragma once

#include "ir/node.h"

namespace tenet::eval {

/// The values of tensor-stage nodes.
std::vector<Array> evaluate_tensors(std::span<const UOp> roots, const Inputs& inputs);

/// The input that a Param names. Throws InputError if it is missing or has another type or shape.
const Array& input_of(UOp param, const Inputs& inputs);

}  // namespace tenet::eval
