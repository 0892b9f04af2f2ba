#include "api/library/toolkit/source.h"

#include "api/library/toolkit/program.h"
#include "front/models/load.h"
#include "ir/core/calls.h"
#include "support/error_context.h"

namespace tenet::api {

std::string source_name(const Source& source) {
  if (const auto* path = std::get_if<std::string>(&source)) return *path;
  return is_onnx(source) ? "the model" : "the program";
}

bool is_onnx(const Source& source) {
  const auto* path = std::get_if<std::string>(&source);
  return path != nullptr ? is_onnx_name(*path) : std::holds_alternative<OnnxBytes>(source);
}

onnx::Model read_onnx(const Source& source) {
  if (const auto* path = std::get_if<std::string>(&source)) return onnx::read_model(*path);
  return in_context(source_name(source),
                    [&] { return onnx::decode_model(std::get<OnnxBytes>(source).bytes); });
}

Bindings bindings_of(const Dims& dims) {
  Bindings bindings;
  for (const auto& [name, dim] : dims) {
    if (const auto* bounds = std::get_if<Bounds>(&dim)) {
      bindings.ranges.push_back({name, bounds->least, bounds->greatest});
    } else if (bindings.dimensions.emplace(name, std::get<int64_t>(dim)).first->second < 0) {
      fail("the dimension {:?} needs a size of 0 or more", name);
    }
  }
  return bindings;
}

TensorProgram load_source(Graph& graph, const Source& source, Bindings& bindings,
                          const RandomInputs* random) {
  if (const auto* path = std::get_if<std::string>(&source))
    return load_program(graph, *path, bindings, random);
  const auto bound = [&](const auto& model) {
    return in_context(source_name(source), [&] { return load_program(graph, model, bindings, random); });
  };
  return is_onnx(source) ? bound(read_onnx(source)) : bound(contents_of(std::get<Program>(source)));
}

TensorProgram with_dims(const TensorProgram& program, const Bindings& bindings) {
  tenet::SizeValues sizes;
  for (const DeclaredInput& input : program.inputs) {
    const auto size = bindings.dimensions.find(input.name());
    if (input.is_dim() && size != bindings.dimensions.end()) sizes.insert(*size);
  }
  return sizes.empty() ? program : specialize(program, sizes);
}

std::string quantization_bound() { return std::string(kQuantizationBound); }

Quantization quantize(TensorProgram& program, const CompileOptions& options) {
  const UOp original = with_calls_inlined(program.sink);
  std::vector<QuantizedProduct> products = quantize_products(original, target_of(options), program.checks);
  program.sink = with_quantized(original, products);
  for (DataCheck& check : program.checks) check.finding = with_quantized(check.finding, products);
  return {original, std::move(products)};
}

}  // namespace tenet::api
