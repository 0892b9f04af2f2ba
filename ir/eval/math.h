#pragma once

#include <span>

#include "ir/core/node.h"

namespace tenet {

/// Runs the definition of a transcendental op, from ir/library/, on scalars of one float type.
Scalar call_math(Op op, std::span<const Scalar> operands);

/// The same at each of the first `count` positions of the arrays, a step at a time.
void call_math_on_each(Op op, std::span<const Array* const> operands, Array& result, int64_t count);

/// The definition of a transcendental node, written out over its sources in their graph.
/// The result has the node's type and shape, and adds no transcendental op.
UOp inline_math(UOp node);

}  // namespace tenet
