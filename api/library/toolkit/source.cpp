#include "api/library/toolkit/source.h"

#include "api/library/toolkit/program.h"
#include "front/formats/foreign_files.h"
#include "ir/core/calls.h"
#include "support/error_context.h"
#include "support/file_ending.h"
#include "support/text_file.h"

namespace tenet::api {

std::string source_name(const Source& source) {
  if (const auto* path = std::get_if<std::string>(&source)) return *path;
  return is_onnx(source) ? "the model" : "the program";
}

bool is_onnx(const Source& source) {
  const auto* path = std::get_if<std::string>(&source);
  if (path == nullptr) return std::holds_alternative<OnnxBytes>(source);
  in_context(*path, [&] { refuse_foreign_file(*path); });
  if (!has_ending(*path, ".onnx") && !has_ending(*path, ".tenet"))
    fail("{}: a model's name must end in .onnx or .tenet", *path);
  return has_ending(*path, ".onnx");
}

onnx::Model read_onnx(const Source& source) {
  if (const auto* path = std::get_if<std::string>(&source)) return onnx::read_model(*path);
  return in_context(source_name(source),
                    [&] { return onnx::decode_model(std::get<OnnxBytes>(source).bytes); });
}

TensorProgram read_program(Graph& graph, const Source& source) {
  const auto* path = std::get_if<std::string>(&source);
  if (path == nullptr) return copy_into(graph, contents_of(std::get<Program>(source)));
  TensorProgram written = parse_tensor_program(graph, read_program_file(*path));
  in_context(*path, [&] { check_stage(with_findings(written.sink, written.checks), Stage::Tensor); });
  return written;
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
  program = transformed(program, with_calls_inlined);
  const UOp original = program.sink;
  std::vector<QuantizedProduct> products = quantize_products(original, target_of(options), program.checks);
  program.sink = with_quantized(original, products);
  for (DataCheck& check : program.checks) check.finding = with_quantized(check.finding, products);
  follow_origins(program.origins,
                 [&](UOp sink) { return with_quantized(with_calls_inlined(sink), products); });
  return {original, std::move(products)};
}

}  // namespace tenet::api
