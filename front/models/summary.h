#pragma once

// What a model is, for a person who has not seen it.

#include "front/models/signature.h"

namespace tenet {

struct ModelSummary {
  std::optional<int64_t> opset;  ///< of an ONNX model
  std::vector<InputSpec> inputs;
  std::vector<SizeVar> dims;  ///< the bounded sizes of a .tenet file
  /// The type is Void and the shape is missing if the model cannot be imported.
  std::vector<InputSpec> outputs;
  /// The open sizes of an ONNX model, at the values for which the outputs' shapes hold.
  SizeValues sizes;
  std::map<std::string, int64_t> operators;  ///< how many there are of each
  int64_t weight_tensors = 0;
  int64_t weight_elements = 0;
  uint64_t weight_bytes = 0;
  std::vector<std::string> unsupported;
  std::string import_error;  ///< why a model with nothing unsupported has no output types
};

/// Reads a .onnx or .tenet file. An open size of an ONNX model that `sizes` lacks is taken as 1.
/// Throws InputError if the file is not a model, or if `sizes` names a size that it lacks.
ModelSummary summarize_model(const std::string& path, const SizeValues& sizes);

}  // namespace tenet
