#pragma once

#include "front/onnx/model.h"

namespace tenet::onnx {

/// The function by which the onnx library defines this node's operator, for inputs of these types. An input
/// that is left out is null. Throws InputError if the library's checker rejects the node.
Function definition_of(const Operation& node, std::span<const UOp> inputs, int64_t opset);

}  // namespace tenet::onnx
