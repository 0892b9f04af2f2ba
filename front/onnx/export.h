#pragma once

#include <string>

#include "ir/node.h"

namespace tenet::onnx {

/// Whether ONNX has an operator for this tensor-stage node, at its types. Where ONNX leaves a result open,
/// as for a zero divisor, the exported model does too.
bool can_export(UOp node);

/// A serialised ModelProto of opset 18. Throws InputError unless every node can be exported.
std::string export_model(UOp sink);

}  // namespace tenet::onnx
