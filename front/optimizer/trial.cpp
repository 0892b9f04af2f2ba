#include "front/optimizer/trial.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "front/models/checks.h"
#include "front/models/load.h"
#include "front/onnx/operator.h"
#include "front/optimizer/reader.h"
#include "ir/eval/compare.h"

namespace tenet::optimizer {
namespace {

/// Sizes for the dimensions that are neither given nor first in a shape. The second suits deep image models.
constexpr std::array<int64_t, 2> kTrialSizes = {7, 64};
constexpr int64_t kTrialBatch = 2;
constexpr size_t kMostDoubled = 4;

bool is_runnable(const ::onnx::NodeProto& node, const ::onnx::ModelProto& model) {
  const auto is_called = [&](const ::onnx::FunctionProto& function) {
    return function.domain() == node.domain() && function.name() == node.op_type();
  };
  const std::string type =
      onnx::is_default_domain(node.domain()) ? node.op_type() : node.domain() + "." + node.op_type();
  return onnx::operators().contains(type) || std::ranges::any_of(model.functions(), is_called);
}

/// Puts outputs for the operands of each node that Tenet cannot run, and inputs for its results. `types` has
/// those of the results, in order: the first model to be cut fills it.
void cut_foreign_nodes(::onnx::ModelProto& model, std::vector<::onnx::TypeProto>& types) {
  ::onnx::GraphProto& graph = *model.mutable_graph();
  std::map<std::string, ::onnx::TypeProto> declared;
  for (const auto& value : graph.value_info()) declared[value.name()] = value.type();
  for (const auto& value : graph.output()) declared[value.name()] = value.type();
  std::set<std::string> read;
  for (const auto& value : graph.output()) read.insert(value.name());
  for (const ::onnx::NodeProto& node : graph.node()) {
    read.insert(node.input().begin(), node.input().end());
    read.merge(names_captured(node));
  }
  google::protobuf::RepeatedPtrField<::onnx::NodeProto> nodes;
  size_t operands = 0;
  size_t results = 0;
  for (::onnx::NodeProto& node : *graph.mutable_node()) {
    if (is_runnable(node, model)) {
      nodes.Add(std::move(node));
      continue;
    }
    for (const std::string& name : node.input()) {
      if (name.empty()) continue;
      graph.add_output()->set_name(fmt::format("operand {} of the foreign nodes", operands++));
      *nodes.Add() = onnx::node_message({"Identity", {name}, {graph.output().rbegin()->name()}});
    }
    for (const std::string& name : node.output()) {
      if (name.empty()) continue;
      if (results == types.size()) types.push_back(declared[name]);
      const ::onnx::TypeProto& type = types[results++];
      if (!type.tensor_type().has_shape()) {
        if (!read.contains(name)) continue;
        fail("Tenet cannot run {}, and the model does not give the shape of its result {:?}", node.op_type(),
             name);
      }
      ::onnx::ValueInfoProto& input = *graph.add_input();
      input.set_name(fmt::format("result {} of the foreign nodes", results));
      *input.mutable_type() = type;
      *nodes.Add() = onnx::node_message({"Identity", {input.name()}, {name}});
    }
  }
  graph.mutable_node()->Swap(&nodes);
}

/// Models tie their dimensions together in ways that they do not declare, as a mask's length is the sum of
/// two others. So there are several choices.
std::vector<SizeValues> size_choices(onnx::Model& model, const SizeValues& given) {
  SizeValues fixed = given;
  std::set<std::string> open;
  for (InputSpec& input : model.inputs) {
    for (size_t axis = 0; input.shape && !input.optional && axis < input.shape->size(); ++axis) {
      auto* name = std::get_if<std::string>(&(*input.shape)[axis]);
      if (name == nullptr) continue;
      if (name->empty()) *name = fmt::format("axis {}", axis);
      axis == 0 ? void(fixed.emplace(*name, kTrialBatch)) : void(open.insert(*name));
    }
  }
  std::erase_if(open, [&](const std::string& name) { return fixed.contains(name); });
  std::vector<SizeValues> choices;
  for (const int64_t size : kTrialSizes) {
    SizeValues even = fixed;
    for (const std::string& name : open) even[name] = size;
    choices.push_back(even);
    for (const std::string& name : open.size() <= kMostDoubled ? open : std::set<std::string>())
      choices.emplace_back(even)[name] = 2 * size;
    if (open.empty()) break;
  }
  SizeValues& ones = choices.emplace_back(choices[0]);
  for (auto& [name, size] : ones) size = given.contains(name) ? size : 1;
  return choices;
}

/// By name. It adds the inputs that `bindings` lacks.
Inputs outputs_of(const onnx::Model& model, Bindings& bindings, const CompileOptions& options) {
  Graph graph;
  const RandomInputs random;
  bindings.compiler = &options;
  const TensorProgram program = bind_model(graph, model, bindings, &random);
  const std::unique_ptr<Executable> executable = compile_checked(program.sink, program.checks, options);
  const std::vector<Array>& values = executable->run(bindings.inputs);
  Inputs outputs;
  for (const std::string& name : model.outputs) outputs.emplace(name, values[outputs.size()].clone());
  return outputs;
}

Trial compared(const Inputs& expected, const Inputs& actual, bool may_round, const SizeValues& sizes) {
  std::vector<std::string> shown;
  for (const auto& [name, size] : sizes) shown.push_back(fmt::format("{} = {}", name, size));
  Trial trial{Trial::Outcome::Agrees, 0, fmt::format("{}", fmt::join(shown, ", "))};
  for (const auto& [name, result] : actual) {
    if (!expected.contains(name)) continue;
    const Array& reference = expected.at(name);
    if (type_of(result) != type_of(reference))
      return {Trial::Outcome::Differs, 0,
              fmt::format("{:?} was {}, and is now {}", name, type_of(reference), type_of(result))};
    const Agreement agreement = compare(result, reference, may_round ? tolerance_for(result.dtype()) : 0);
    trial.error = std::max(trial.error, is_float(result.dtype()) ? agreement.error : 0);
    if (!agreement.mismatch) continue;
    const std::string difference = fmt::format(
        "{:?}{} was {}, and is now {}", name, to_string(coordinates_of(*agreement.mismatch, result.shape())),
        reference.at(*agreement.mismatch), result.at(*agreement.mismatch));
    if (may_round && !is_float(result.dtype()))
      return {Trial::Outcome::Undecided, 0, difference + ", which rounding may have caused"};
    return {Trial::Outcome::Differs, agreement.error, difference};
  }
  return trial;
}

}  // namespace

Trial try_both(::onnx::ModelProto original, ::onnx::ModelProto optimized, const std::filesystem::path& path,
               const SizeValues& sizes, bool may_round) {
  const CompileOptions options = {.math = may_round ? MathMode::Default : MathMode::Exact};
  std::vector<::onnx::TypeProto> types;
  onnx::Model first;
  try {
    cut_foreign_nodes(original, types);
    first = onnx::read_model(original, path);
  } catch (const InputError& error) {
    return {Trial::Outcome::Skipped, 0, error.what()};
  }
  std::string obstacle;
  for (const SizeValues& choice : size_choices(first, sizes)) {
    Bindings bindings = {.dimensions = choice};
    Inputs expected;
    try {
      expected = outputs_of(first, bindings, options);
    } catch (const InputError& error) {
      if (obstacle.empty()) obstacle = error.what();
      continue;
    }
    first = {};
    try {
      cut_foreign_nodes(optimized, types);
      Bindings same = {.inputs = bindings.inputs};
      return compared(expected, outputs_of(onnx::read_model(optimized, path), same, options), may_round,
                      choice);
    } catch (const InputError& error) {
      return {Trial::Outcome::Differs, 0, fmt::format("the optimised model fails: {}", error.what())};
    }
  }
  return {Trial::Outcome::Skipped, 0, "the original does not run on random inputs: " + obstacle};
}

}  // namespace tenet::optimizer
