#pragma once

// Programs and tensors from files. Both throw InputError, naming the file.

#include "front/signature.h"

namespace tenet {

/// Reads a .npy file, or a serialised ONNX TensorProto if the name ends in .pb.
Array load_tensor(const std::string& path);

/// Reads a .onnx or .tenet file as a Stage::Tensor program, and holds `bindings` against its inputs.
UOp load_program(Graph& graph, const std::string& path, const Bindings& bindings);

}  // namespace tenet
