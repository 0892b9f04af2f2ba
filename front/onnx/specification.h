#pragma once

// What ONNX's own library says of operators and models.

#include "front/onnx/model.h"

namespace tenet::onnx {

struct Signature {
  struct Input {
    std::string name;
    std::vector<DType> types;  ///< those that Tenet has
    bool is_optional = false;
    bool is_variadic = false;
  };

  std::vector<Input> inputs;
  Attributes attributes;  ///< each with a value of its kind, if that is a number or a text
};

/// Null if the opset does not have the operator. It lasts as long as the program.
const Signature* signature_of(const std::string& type, int64_t opset);

/// A model with no functions or subgraphs as a ModelProto. The types of its outputs are those in `declared`.
std::string encode_model(const Model& model);

/// Throws InputError if ONNX's checker or its strict inference of shapes refuses a ModelProto.
void check_against_specification(std::string_view bytes);

/// Its graph in ONNX's text form, without the values of initializers that have more than a few.
std::string model_text(std::string_view bytes);

}  // namespace tenet::onnx
