#include "fuzz/models/model_case.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "front/models/load.h"
#include "front/onnx/specification.h"
#include "fuzz/generate/values.h"
#include "ir/eval/evaluator.h"

namespace tenet::fuzz {
namespace {

constexpr int64_t kMostElements = 1 << 14;
/// The product of two such integers fits 32 bits, and the square of such a half is finite.
constexpr double kLargestValue = 30'000;
constexpr double kLargestHalf = 200;
constexpr double kLargestSquared = 10;
constexpr double kLeastShareOfLargest = 0.01;

bool all_satisfy(const Array& array, const auto& test) {
  return std::ranges::all_of(std::views::iota(int64_t{0}, array.size()), [&](int64_t position) {
    const Scalar value = array.at(position);
    return test(is_float(array.dtype()) ? value.as_double() : static_cast<double>(value.as_int()));
  });
}

bool is_tame(const Array& array) {
  const double limit = is_half(array.dtype()) ? kLargestHalf : kLargestValue;
  return array.size() != 0 && array.size() <= kMostElements &&
         all_satisfy(array, [&](double value) { return std::abs(value) <= limit; });
}

/// Of what tame values do not already ensure.
bool is_specified(const onnx::Operation& node, const NamedArrays& values) {
  const auto operand = [&](size_t position) -> const Array& { return values.at(node.inputs[position]); };
  const DType type = values.at(node.outputs[0]).dtype();
  if (node.type == "Div" && !is_float(type)) {
    return all_satisfy(operand(0), [](double x) { return x >= 0; }) &&
           all_satisfy(operand(1), [](double x) { return x > 0; });
  }
  if (node.type == "Mod") return all_satisfy(operand(1), [](double x) { return x != 0; });
  if (node.type == "Pow") return all_satisfy(operand(0), [](double x) { return x != 0; });
  if (node.type == "DynamicQuantizeLinear") return !all_satisfy(operand(0), [](double x) { return x == 0; });
  if (node.type == "BitShift") return all_satisfy(operand(1), [](double x) { return x < 8; });
  if (node.type.starts_with("Cast") && is_float(operand(0).dtype()) && is_machine_int(type)) {
    return all_satisfy(operand(0), [&](double x) {
      return static_cast<double>(min_value(type)) <= x && x <= static_cast<double>(max_value(type));
    });
  }
  return true;
}

/// Whether an error that is small beside a tensor's largest element stays small in the node's result.
bool is_well_conditioned(const onnx::Operation& node, const NamedArrays& values) {
  const bool has_pole =
      node.type == "Div" || node.type == "Reciprocal" || node.type == "Log" || node.type == "Pow";
  if (!has_pole && node.type != "LRN") return true;
  const Array& operand = values.at(node.inputs[node.type == "Div" ? 1 : 0]);
  double largest = 0;
  for (int64_t position = 0; position < operand.size() && is_float(operand.dtype()); ++position)
    largest = std::max(largest, std::abs(operand.at(position).as_double()));
  // Runtimes slide its sum of squares along, so one large element spoils those after it.
  if (node.type == "LRN") return largest <= kLargestSquared;
  const bool has_no_pole =
      node.type == "Pow" && all_satisfy(values.at(node.inputs[1]), [](double x) { return x >= 1; });
  return has_no_pole ||
         all_satisfy(operand, [&](double x) { return std::abs(x) >= kLeastShareOfLargest * largest; });
}

void declare_outputs(onnx::Model& model, const NamedArrays& values) {
  const bool has_open_axes = std::ranges::any_of(model.inputs, [](const InputSpec& input) {
    return std::ranges::any_of(input.shape.value(), [](const Dimension& size) { return size.index() != 0; });
  });
  model.declared.clear();
  for (const std::string& name : model.outputs) {
    InputSpec& spec = model.declared[name] = fixed_spec(name, values.at(name));
    if (has_open_axes) std::ranges::fill(spec.shape.value(), Dimension(""));
  }
}

/// The model's open axes, each from 1 to the size that it has in `inputs`.
std::vector<SizeVar> open_axes(const onnx::Model& model, const Inputs& inputs) {
  std::set<SizeVar> axes;
  for (const InputSpec& input : model.inputs) {
    for (size_t axis = 0; const Dimension& size : input.shape.value()) {
      const int64_t given = inputs.at(input.name).shape()[axis++];
      if (const auto* name = std::get_if<std::string>(&size)) axes.insert({*name, 1, given});
    }
  }
  return {axes.begin(), axes.end()};
}

}  // namespace

InputSpec fixed_spec(const std::string& name, const Array& array) {
  return {name, array.dtype(), std::vector<Dimension>(array.shape().begin(), array.shape().end())};
}

NamedArrays node_values(const onnx::Model& model, const Inputs& inputs) {
  onnx::Model whole = model;
  whole.outputs.clear();
  for (const onnx::Operation& node : model.nodes)
    std::ranges::copy(node.outputs, std::back_inserter(whole.outputs));
  NamedArrays values(model.initializers.begin(), model.initializers.end());
  Bindings bindings;
  for (const InputSpec& input : model.inputs) {
    values[input.name] = bindings.inputs[input.name] = inputs.at(input.name);
    if (!is_tame(values[input.name])) fail("the input {} is not tame", input.name);
  }
  Graph graph;
  const TensorProgram program = bind_model(graph, whole, bindings);
  for (const UOp result : program.sink.sources()) {
    if (element_count(result.shape()) > kMostElements) fail("a result is too large");
  }
  const std::vector<Array> results = evaluate(with_findings(program.sink, program.checks), bindings.inputs);
  for (size_t i = 0; i < program.checks.size(); ++i)
    enforce(program.checks[i], results[whole.outputs.size() + i]);
  for (size_t i = 0; i < whole.outputs.size(); ++i) {
    values[whole.outputs[i]] = results[i];
    if (!is_tame(results[i])) fail("{} is not tame", whole.outputs[i]);
  }
  for (const onnx::Operation& node : model.nodes) {
    if (!is_specified(node, values)) fail("ONNX does not say what {} gives", node.label());
    if (!is_well_conditioned(node, values)) fail("{} magnifies rounding errors", node.label());
  }
  declare_outputs(whole, values);
  onnx::check_against_specification(onnx::encode_model(whole));
  return values;
}

onnx::Model pruned(onnx::Model model) {
  std::set<std::string> needed(model.outputs.begin(), model.outputs.end());
  const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
  for (const onnx::Operation& node : std::views::reverse(model.nodes)) {
    if (std::ranges::any_of(node.outputs, is_needed)) needed.insert(node.inputs.begin(), node.inputs.end());
  }
  std::erase_if(model.nodes,
                [&](const onnx::Operation& node) { return std::ranges::none_of(node.outputs, is_needed); });
  std::erase_if(model.inputs, [&](const InputSpec& input) { return !is_needed(input.name); });
  std::erase_if(model.initializers, [&](const auto& stored) { return !is_needed(stored.first); });
  return model;
}

Case model_case(Graph& graph, onnx::Model model, const Inputs& inputs, bool keeps_axes_open) {
  model = pruned(std::move(model));
  declare_outputs(model, node_values(model, inputs));
  Inputs given;
  for (const InputSpec& input : model.inputs) given.emplace(input.name, inputs.at(input.name));
  const auto shared = std::make_shared<const onnx::Model>(std::move(model));
  Bindings bindings{.inputs = given,
                    .narrowing = Narrowing::Any,
                    .control = keeps_axes_open ? ControlFlow::Scans : ControlFlow::Unrolled};
  if (keeps_axes_open) bindings.ranges = open_axes(*shared, given);
  const TensorProgram program = bind_model(graph, *shared, bindings);
  return {.sink = program.sink, .inputs = std::move(bindings.inputs), .model = shared};
}

Names operators_in(const onnx::Model& model) {
  std::set<std::string> types;
  for (const onnx::Operation& node : model.nodes) types.insert(node.type);
  return {types.begin(), types.end()};
}

}  // namespace tenet::fuzz
