#pragma once

#include "front/models/checks.h"
#include "front/onnx/model.h"
#include "ir/program/tensor_program.h"

namespace tenet::onnx {

inline constexpr int64_t kOldestOpset = 1;
inline constexpr int64_t kNewestOpset = 29;

/// One line for each operator, attribute and type in the model that Tenet lacks, saying where it is used.
std::vector<std::string> unsupported_features(const Model& model);

/// The model as a Stage::Tensor program, for the shapes and bounds in `bindings`. Its checks test each index,
/// and whatever it assumed of a size, a branch or a number of steps. It declares the inputs that did not
/// become constants, with no defaults and no dims. Their sizes show any narrowing. Throws InputError, naming
/// the node at fault.
TensorProgram import_model(Graph& graph, const Model& model, const Bindings& bindings);

}  // namespace tenet::onnx
