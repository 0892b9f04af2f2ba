#pragma once

// Lets two models be compared although they call operators that Tenet lacks.

#include "front/onnx/model.h"

namespace tenet::onnx {

struct AbstractedCalls {
  Names operators;                              ///< the types that Tenet lacks
  Names results;                                ///< the new inputs of both models
  std::map<std::string, std::string> operands;  ///< their new outputs, and what a message calls each
  std::string gap;                              ///< unless it is empty, a node of the second has no partner
};

/// If both models lack the same operators, pairs the nodes of their main graphs that call them. Each pair's
/// results become inputs, and its operands outputs. The models then agree if those outputs do too. A result
/// whose type is not declared gets a stand-in, and any node that reads it is paired in the same way.
AbstractedCalls abstract_unknown_operators(Model& first, Model& second);

}  // namespace tenet::onnx
