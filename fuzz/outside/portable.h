#pragma once

// What ONNX's specification defines. Anything else would give findings that are nobody's fault.

#include "ir/core/node.h"

namespace tenet::fuzz {

/// Whether the tensors can be exported, and at these inputs have only values that are specified: floats that
/// are finite, integers that do not overflow, and divisors, shifts and positions that are in range.
bool is_portable(std::span<const UOp> tensors, const Inputs& inputs);

}  // namespace tenet::fuzz
