#pragma once

#include "front/models/checks.h"
#include "front/onnx/model.h"

namespace tenet::onnx {

inline constexpr int64_t kOldestOpset = 1;
inline constexpr int64_t kNewestOpset = 29;

/// One line for each operator, attribute and type in the model that Tenet lacks, saying where it is used.
std::vector<std::string> unsupported_features(const Model& model);

/// The model as a Stage::Tensor program, for the shapes and bounds in `bindings`. An input whose values
/// decide a shape, a branch or a number of steps is read now, so the program holds only where those come out
/// the same. `checks` gets the tests of that, and of each index. Throws InputError, naming the node at fault.
UOp import_model(Graph& graph, const Model& model, const Bindings& bindings,
                 std::vector<DataCheck>* checks = nullptr);

}  // namespace tenet::onnx
