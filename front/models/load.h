#pragma once

// Programs from files. These throw InputError, naming the file.

#include "front/formats/tensor_file.h"
#include "front/models/checks.h"
#include "front/models/signature.h"
#include "ir/program/tensor_program.h"

namespace tenet {

struct RandomInputs;
namespace onnx {
struct Model;
}

/// True for a .onnx file and false for a .tenet file. Any other name is refused, and so is a
/// file that `refuse_foreign_file` knows.
bool is_onnx_name(const std::string& path);

/// A tensor's type as a signature shows it: a symbolic size by its text.
InputSpec spec_of(const std::string& name, UOp tensor);

/// Reads a .onnx or .tenet file as a Stage::Tensor program, and holds `bindings` against its inputs.
/// Where a .tenet input is not given and has a default, that is added to them. So is the value of each
/// size that the shapes of the inputs in use would not give to a run, and with `random` each input that is
/// missing. The program declares every input of the file, apart from ONNX defaults that became constants.
TensorProgram load_program(Graph& graph, const std::string& path, Bindings& bindings,
                           const RandomInputs* random = nullptr);

/// The same for a model that has been read. Its errors name no file.
TensorProgram load_program(Graph& graph, const onnx::Model& model, Bindings& bindings,
                           const RandomInputs* random = nullptr);
/// The same for a program of another Graph.
TensorProgram load_program(Graph& graph, const TensorProgram& written, Bindings& bindings,
                           const RandomInputs* random = nullptr);

}  // namespace tenet
