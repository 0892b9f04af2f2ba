#pragma once

// Programs from files. These throw InputError, naming the file.

#include "front/checks.h"
#include "front/signature.h"
#include "front/tensor_file.h"

namespace tenet {

struct RandomInputs;

/// True for a .onnx file and false for a .tenet file. Any other name is refused.
bool is_onnx_name(const std::string& path);

/// A program's sizes as a signature shows them: a symbolic one by its text.
std::vector<Dimension> dimensions_of(std::span<const Size> sizes);

/// Reads a .onnx or .tenet file as a Stage::Tensor program, and holds `bindings` against its inputs.
/// Where a .tenet input is not given and has a default, that is added to them. So is the value of each
/// size that the shapes of the inputs in use would not give to a run, and with `random` each input that is
/// missing. `checks` gets what an ONNX model requires of its data.
UOp load_program(Graph& graph, const std::string& path, Bindings& bindings,
                 const RandomInputs* random = nullptr, std::vector<DataCheck>* checks = nullptr);

}  // namespace tenet
