#pragma once

// Giving a model its inputs.

#include "front/formats/tensor_file.h"
#include "front/models/random_inputs.h"
#include "front/onnx/model.h"
#include "ir/program/tensor_program.h"

namespace tenet {

/// A tensor's type as a signature shows it: a symbolic size by its text.
InputSpec spec_of(const std::string& name, UOp tensor);

/// Holds `bindings` against the inputs of a Stage::Tensor program, and gives the program for those dims. It
/// adds to them the default of each input that is not given, the value of each size that a run could not read
/// from the shapes of the inputs in use, and with `random` each input that is missing. Throws InputError.
TensorProgram bind_program(const TensorProgram& written, Bindings& bindings,
                           const RandomInputs* random = nullptr);

/// The same for an ONNX model, which it imports. The program declares every input of the model, apart from
/// defaults that became constants.
TensorProgram bind_model(Graph& graph, const onnx::Model& model, Bindings& bindings,
                         const RandomInputs* random = nullptr);

}  // namespace tenet
