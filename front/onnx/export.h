#pragma once

#include <string>

#include "ir/program/tensor_program.h"

namespace tenet::onnx {

/// The operator for an elementwise op whose last operand has this type. Empty if ONNX has none.
std::string_view elementwise_operator(Op op, DType type);

/// Whether ONNX has an operator for this tensor-stage node, at its types. Where ONNX leaves a result open,
/// as for a zero divisor, the exported model does too.
bool can_export(UOp node);

/// A serialised ModelProto of opset 18. Throws InputError unless every node can be exported.
std::string export_model(UOp sink);

/// The same, with the program's inputs in their order, and their defaults. Its calls and annotations are
/// written out, and a gather out of range still gives 0. A run that fails a check
/// gathers its outputs by an index that is out of range, which stops it.
std::string export_model(const TensorProgram& program);

}  // namespace tenet::onnx
