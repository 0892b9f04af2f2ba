#pragma once

#include <unordered_map>

#include "backends/driver/engine.h"

namespace tenet::onnx {

/// Computes tensors while a model is being imported. It remembers small and costly values on the way, so a
/// loop that asks for its condition at each step does not compute the earlier steps again.
class EarlyValues {
 public:
  /// With `compiler`, work that would be slow on the evaluator is compiled for that back end.
  EarlyValues(const Inputs& supplied, const CompileOptions* compiler)
      : supplied_(supplied), compiler_(compiler) {}

  const Inputs& supplied() const { return supplied_; }
  /// The tensor may have no symbolic size, and use only inputs that were supplied.
  Array of(UOp tensor);

 private:
  const Inputs& supplied_;
  const CompileOptions* compiler_;
  std::unordered_map<UOp, Array> remembered_;
};

}  // namespace tenet::onnx
