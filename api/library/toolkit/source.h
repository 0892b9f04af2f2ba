#pragma once

// From a Source to a tensor program.

#include "api/library/backends.h"
#include "front/models/load.h"
#include "front/transforms/quantize.h"

namespace tenet::api {

/// What errors call it.
std::string source_name(const Source& source);
/// Throws InputError for a file of neither kind.
bool is_onnx(const Source& source);
/// Of a file or of bytes.
onnx::Model read_onnx(const Source& source);
/// Of a .tenet file or a Program.
TensorProgram read_program(Graph& graph, const Source& source);

Bindings bindings_of(const Dims& dims);

/// Specialised to the sizes that `bindings` has for its dims.
TensorProgram with_dims(const TensorProgram& program, const Bindings& bindings);

struct Quantization {
  UOp original;  ///< the Sink before it
  std::vector<QuantizedProduct> products;
};

Quantization quantize(TensorProgram& program, const CompileOptions& options);

}  // namespace tenet::api
