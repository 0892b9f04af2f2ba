#include <fmt/ranges.h>

#include <algorithm>

#include "api/library/toolkit/source.h"
#include "front/onnx/import.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "support/error_context.h"
#include "support/file_bytes.h"
#include "support/suggest.h"

namespace tenet::api {
namespace {

DeclaredPort declared_port(const InputSpec& spec) {
  const bool has_type = spec.dtype != tenet::DType::Void;
  return {spec.name, has_type ? std::optional(outer(spec.dtype)) : std::nullopt, spec.shape, spec.optional};
}

std::vector<DeclaredPort> output_ports(UOp sink) {
  std::vector<DeclaredPort> ports;
  for (const std::string& name : sink.arg_as<Names>())
    ports.push_back(declared_port(spec_of(name, sink[ports.size()])));
  return ports;
}

void count_weight(const Array& array, ModelInfo& found) {
  ++found.weight_tensors;
  found.weight_elements += array.size();
  found.weight_bytes += array.byte_count();
}

ModelInfo program_info(const std::string& path, const SizeValues& sizes) {
  Graph graph;
  const TensorProgram program = read_program(graph, path);
  if (!sizes.empty())
    fail("{}: the shapes of a .tenet file are shown in terms of its dims, so give none", path);
  ModelInfo found{.outputs = output_ports(program.sink)};
  for (const DeclaredInput& input : program.inputs) {
    if (input.is_dim()) {
      const SizeVar dim = size_variables(input.param)[0];
      found.dims.emplace_back(dim.name, Bounds{dim.least, dim.greatest});
      continue;
    }
    found.inputs.push_back(declared_port(spec_of(input.name(), input.param)));
    found.inputs.back().is_optional = input.default_value || is_state(input.param);
    if (input.default_value) count_weight(*input.default_value, found);
  }
  for (const UOp node : toposort(program.sink)) {
    if (node.op() == Op::Data) count_weight(node.arg_as<Array>(), found);
    if (node.op() == Op::Sink || node.sources().empty()) continue;
    ++found.operators[std::string(op_name(node))];
  }
  return found;
}

/// Takes each open size as 1, unless `sizes` has it. Only an input can fix a size that has no name.
Bindings bindings_for(std::span<const InputSpec> inputs, const SizeValues& sizes) {
  Bindings bindings{.shapes_suffice = true};
  for (const InputSpec& input : inputs) {
    if (input.optional || !input.shape) continue;
    tenet::Shape shape;
    for (const Dimension& dimension : *input.shape) {
      const auto* name = std::get_if<std::string>(&dimension);
      shape.push_back(name == nullptr         ? std::get<int64_t>(dimension)
                      : sizes.contains(*name) ? sizes.at(*name)
                                              : 1);
      if (name != nullptr && !name->empty()) bindings.dimensions.emplace(*name, shape.back());
    }
    if (input.dtype != tenet::DType::Void && std::ranges::count(*input.shape, Dimension("")) != 0)
      bindings.inputs.emplace(input.name, Array(input.dtype, shape));
  }
  for (const auto& [name, value] : sizes) {
    if (!bindings.dimensions.contains(name)) fail("the model has no dimension {:?}", name);
  }
  return bindings;
}

ModelInfo onnx_info(const std::string& path, const SizeValues& sizes) {
  const onnx::Model model = onnx::read_model(path);
  ModelInfo found{.opset = model.opset, .unsupported = unsupported_features(model)};
  std::ranges::transform(model.inputs, std::back_inserter(found.inputs), declared_port);
  for (const std::string& name : model.outputs) found.outputs.push_back({.name = name});
  for (const auto& [name, array] : model.initializers) count_weight(array, found);
  for (const onnx::Operation& node : model.nodes) ++found.operators[node.type];
  Bindings bindings = in_context(path, [&] { return bindings_for(model.inputs, sizes); });
  if (!found.unsupported.empty()) return found;
  try {
    Graph graph;
    found.outputs = output_ports(in_context(path, [&] { return bind_model(graph, model, bindings); }).sink);
    found.sizes.insert(bindings.dimensions.begin(), bindings.dimensions.end());
  } catch (const tenet::InputError& error) {
    found.import_error = error.what();
  }
  return found;
}

/// Old models list every weight as an input with a default, which would bury the real ones.
constexpr int kMostOptionalShown = 8;

std::string section(std::string_view title, const Names& lines) {
  return lines.empty() ? "" : fmt::format("{}:\n  {}\n", title, fmt::join(lines, "\n  "));
}

std::string port_line(const DeclaredPort& port) {
  const InputSpec spec{port.name, port.dtype ? inner(*port.dtype) : tenet::DType::Void, port.shape};
  return format_as(spec) + (port.is_optional ? " (optional)" : "");
}

Names input_lines(const ModelInfo& model) {
  const auto optional = std::ranges::count(model.inputs, true, &DeclaredPort::is_optional);
  Names lines;
  for (const DeclaredPort& input : model.inputs) {
    if (!input.is_optional || optional <= kMostOptionalShown) lines.push_back(port_line(input));
  }
  if (optional > kMostOptionalShown)
    lines.push_back(fmt::format("{} optional inputs, which --json lists", optional));
  return lines.empty() ? Names{"none"} : lines;
}

/// The commonest first.
Names operator_lines(const ModelInfo& model) {
  std::vector<std::pair<std::string, int64_t>> counts(model.operators.begin(), model.operators.end());
  std::ranges::stable_sort(counts, std::greater(), &std::pair<std::string, int64_t>::second);
  Names lines;
  for (const auto& [name, count] : counts)
    lines.push_back(
        fmt::format("{:>{}} {}", count, fmt::formatted_size("{}", counts[0].second), shown_name(name)));
  return lines;
}

std::string info_text(const ModelInfo& model) {
  std::string text =
      fmt::format("format: {}\n", model.opset ? fmt::format("ONNX, opset {}", *model.opset) : "Tenet text");
  Names dims;
  for (const auto& [name, bounds] : model.dims)
    dims.push_back(fmt::format("{}: {}..{}", shown_name(name), bounds.least, bounds.greatest));
  text += section("dims", dims);
  text += section("inputs", input_lines(model));

  Names sizes;
  for (const auto& [name, value] : model.sizes)
    sizes.push_back(fmt::format("{} = {}", shown_name(name), value));
  Names outputs;
  for (const DeclaredPort& output : model.outputs)
    outputs.push_back(output.shape ? port_line(output) : shown_name(output.name));
  text +=
      section(sizes.empty() ? "outputs" : fmt::format("outputs, with {}", fmt::join(sizes, ", ")), outputs);

  text += section("operators", operator_lines(model));
  text += fmt::format("weights: {} in {} tensor{} ({} elements)\n", describe_bytes(model.weight_bytes),
                      model.weight_tensors, model.weight_tensors == 1 ? "" : "s", model.weight_elements);
  Names unsupported;
  for (const std::string& line : model.unsupported) unsupported.push_back(shown_name(line));
  text += section("unsupported", unsupported);
  if (!model.import_error.empty())
    text += fmt::format("the outputs' types are not known: {}\n", model.import_error);
  return text;
}

}  // namespace

ModelInfo model_info(const std::string& path, const SizeValues& sizes) {
  return for_caller([&] {
    ModelInfo found = is_onnx(path) ? onnx_info(path, sizes) : program_info(path, sizes);
    found.text = info_text(found);
    return found;
  });
}

}  // namespace tenet::api
