#include "front/models/summary.h"

#include <algorithm>

#include "front/models/load.h"
#include "front/onnx/import.h"
#include "ir/analysis/spec.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/text/text.h"
#include "support/error_context.h"
#include "support/text_file.h"

namespace tenet {
namespace {

void count_weight(const Array& array, ModelSummary& summary) {
  ++summary.weight_tensors;
  summary.weight_elements += array.size();
  summary.weight_bytes += array.byte_count();
}

std::vector<InputSpec> outputs_of(UOp sink) {
  std::vector<InputSpec> outputs;
  for (const std::string& name : sink.arg_as<Names>()) outputs.push_back(spec_of(name, sink[outputs.size()]));
  return outputs;
}

ModelSummary summarize_text(const std::string& path, const SizeValues& sizes) {
  Graph graph;
  const TensorProgram program = parse_tensor_program(graph, read_program_file(path));
  const UOp sink = program.sink;
  in_context(path, [&] { check_stage(sink, Stage::Tensor); });
  if (!sizes.empty())
    fail("{}: the shapes of a .tenet file are shown in terms of its dims, so give none", path);
  ModelSummary summary{.outputs = outputs_of(sink)};
  for (const DeclaredInput& input : program.inputs) {
    if (input.is_dim()) {
      summary.dims.push_back(size_variables(input.param)[0]);
      continue;
    }
    summary.inputs.push_back(spec_of(input.name(), input.param));
    summary.inputs.back().optional = input.default_value || is_state(input.param);
    if (input.default_value) count_weight(*input.default_value, summary);
  }
  for (const UOp node : toposort(sink)) {
    if (node.op() == Op::Data) count_weight(node.arg_as<Array>(), summary);
    if (node.op() == Op::Sink || node.sources().empty()) continue;
    ++summary.operators[node.op() == Op::Reduce ? std::string(name_of(node.arg_as<ReduceArg>().kind))
                                                : fmt::to_string(node.op())];
  }
  return summary;
}

ModelSummary summarize_onnx(const onnx::Model& model) {
  ModelSummary summary{
      .opset = model.opset, .inputs = model.inputs, .unsupported = unsupported_features(model)};
  for (const std::string& name : model.outputs) summary.outputs.push_back({.name = name});
  for (const auto& [name, array] : model.initializers) count_weight(array, summary);
  for (const onnx::Operation& node : model.nodes) ++summary.operators[node.type];
  return summary;
}

/// Takes each open size as 1, unless `sizes` has it. Only an input can fix a size that has no name.
Bindings bindings_for(std::span<const InputSpec> inputs, const SizeValues& sizes) {
  Bindings bindings{.shapes_suffice = true};
  for (const InputSpec& input : inputs) {
    if (input.optional || !input.shape) continue;
    Shape shape;
    for (const Dimension& dimension : *input.shape) {
      const auto* name = std::get_if<std::string>(&dimension);
      shape.push_back(name == nullptr         ? std::get<int64_t>(dimension)
                      : sizes.contains(*name) ? sizes.at(*name)
                                              : 1);
      if (name != nullptr && !name->empty()) bindings.dimensions.emplace(*name, shape.back());
    }
    if (input.dtype != DType::Void && std::ranges::count(*input.shape, Dimension("")) != 0)
      bindings.inputs.emplace(input.name, Array(input.dtype, shape));
  }
  for (const auto& [name, value] : sizes) {
    if (!bindings.dimensions.contains(name)) fail("the model has no dimension {:?}", name);
  }
  return bindings;
}

}  // namespace

ModelSummary summarize_model(const std::string& path, const SizeValues& sizes) {
  if (!is_onnx_name(path)) return summarize_text(path, sizes);
  ModelSummary summary = summarize_onnx(onnx::read_model(path));
  Bindings bindings = in_context(path, [&] { return bindings_for(summary.inputs, sizes); });
  if (!summary.unsupported.empty()) return summary;
  try {
    Graph graph;
    summary.outputs = outputs_of(load_program(graph, path, bindings).sink);
    summary.sizes = bindings.dimensions;
  } catch (const InputError& error) {
    summary.import_error = error.what();
  }
  return summary;
}

}  // namespace tenet
