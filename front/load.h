#pragma once

// Programs and tensors from files. Both throw InputError, naming the file.

#include "front/checks.h"
#include "front/signature.h"

namespace tenet {

/// Reads a .npy file, or a serialised ONNX TensorProto if the name ends in .pb.
Array load_tensor(const std::string& path);

/// Reads a .onnx or .tenet file as a Stage::Tensor program, and holds `bindings` against its inputs.
/// Where a .tenet input is not given and has a default, that is added to them. So is the value of each
/// size that the shapes of the inputs in use would not give to a run. `checks` gets what an ONNX model
/// requires of its data.
UOp load_program(Graph& graph, const std::string& path, Bindings& bindings,
                 std::vector<DataCheck>* checks = nullptr);

}  // namespace tenet
