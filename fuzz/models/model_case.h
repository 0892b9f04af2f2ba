#pragma once

// An ONNX model with its inputs, of which ONNX's specification defines every result.

#include "front/onnx/model.h"
#include "fuzz/generate/generator.h"

namespace tenet::fuzz {

using NamedArrays = std::map<std::string, Array>;

/// The results of all its nodes, as the evaluator gives them. Throws InputError if Tenet or ONNX's checker
/// refuses the model, or a value is empty, large, or one that the specification leaves open.
NamedArrays node_values(const onnx::Model& model, const Inputs& inputs);

/// Without the nodes, initializers and inputs that its outputs do not need.
onnx::Model pruned(onnx::Model model);

/// The model is pruned, and the types of its outputs are declared. With `keeps_axes_open`, the program has
/// symbolic sizes if it can be imported so. Throws as `node_values` does.
Case model_case(Graph& graph, onnx::Model model, const Inputs& inputs, bool keeps_axes_open = false);

/// Each once, in order of their names.
Names operators_in(const onnx::Model& model);

InputSpec fixed_spec(const std::string& name, const Array& array);

}  // namespace tenet::fuzz
