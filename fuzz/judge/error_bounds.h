#pragma once

// How far a result may be from the true one, worked out for each element by a running error analysis in f64.

#include "ir/node.h"

namespace tenet::fuzz {

/// What a compiler is allowed. The first three are the math modes.
enum class Standard : uint8_t {
  Exact,
  Default,
  Fast,
  Foreign,  ///< as Fast, with transcendental ops only as accurate as ONNX's own tests demand
};

/// Both arrays are f64, with the result's shape.
struct ErrorBound {
  Array centre;
  /// 0 where the result must be the evaluator's, and infinite where nothing is promised.
  Array radius;
};

/// One for each result of a Stage::Tensor program.
std::vector<ErrorBound> error_bounds(UOp sink, const Inputs& inputs, Standard standard);

}  // namespace tenet::fuzz
