#pragma once

// What the operators that pick elements by their values share.

#include "front/onnx/operator.h"

namespace tenet::onnx {

/// How many are true, as an i64.
UOp count_along(UOp mask, const Ints& axes);

/// The positions of the first `count` true elements along the last axis, and zeros if there are fewer.
UOp compacted(UOp mask, const Size& count);
/// The row-major positions of all the true elements.
UOp positions_of(const Call& call, UOp mask);

/// The coordinates, in a tensor of these sizes, of row-major positions: one tensor for each axis.
UOps coordinates_in(const Sizes& sizes, UOp positions);

}  // namespace tenet::onnx
