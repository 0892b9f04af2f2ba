#pragma once

#include "front/onnx/model.h"

namespace tenet::onnx {

/// An operator that a recurrent layer may name in `activations`.
struct Activation {
  std::string_view name;
  int parameters;  ///< alpha, then beta
};

inline constexpr Activation kActivations[] = {
    {"Relu", 0},        {"Tanh", 0},   {"Sigmoid", 0},   {"Softsign", 0},
    {"Softplus", 0},    {"Elu", 1},    {"LeakyRelu", 1}, {"ThresholdedRelu", 1},
    {"HardSigmoid", 2}, {"Affine", 2}, {"ScaledTanh", 2}};

/// The same node as the operators read it: with the attributes of the first opsets under their later names
/// and types, and without those that say nothing.
Operation with_usual_spelling(Operation node);

}  // namespace tenet::onnx
