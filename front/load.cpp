#include "front/load.h"

#include <algorithm>
#include <set>

#include "front/context.h"
#include "front/file_ending.h"
#include "front/onnx/import.h"
#include "front/random_inputs.h"
#include "ir/build.h"
#include "ir/spec.h"
#include "ir/specialize.h"
#include "ir/symbolic.h"
#include "ir/text.h"
#include "ir/text_file.h"
#include "ir/traverse.h"

namespace tenet {
namespace {

/// An input that has a default, that is a state, or that no output uses, may be left out. So may a dim.
std::vector<InputSpec> specs_of(std::span<const DeclaredInput> declared, UOp sink, const Bindings& bindings) {
  const UOps used = find_all(sink, Op::Param);
  std::vector<InputSpec> specs;
  for (const DeclaredInput& input : declared) {
    if (input.is_dim() && !bindings.inputs.contains(input.name())) continue;
    const std::vector<Dimension> shape = dimensions_of(input.param.sizes());
    const bool is_needed = !input.default_value && !is_state(input.param) && !bindings.shapes_suffice &&
                           std::ranges::count(used, input.param) != 0;
    specs.push_back(
        {.name = input.name(), .dtype = input.param.dtype(), .shape = shape, .optional = !is_needed});
  }
  return specs;
}

/// The variables that are alone in the size of an axis of one of these inputs.
std::set<std::string> dims_in_shapes(std::span<const UOp> params) {
  std::set<std::string> names;
  for (const UOp param : params) {
    for (const Size& size : param.sizes()) {
      const std::vector<SizeVar> variables = size.variables();
      if (variables.size() == 1) names.insert(variables[0].name);
    }
  }
  return names;
}

/// Holds the sizes against all of `given`, and names each value that the inputs which `sink` uses leave open.
void settle_sizes(UOp sink, std::span<const UOp> given, Inputs& inputs) {
  const UOps everything = concatenated(sink.sources(), given);
  const UOp whole = sink.graph().make(Op::Sink, everything, Names(everything.size()));
  const std::set<std::string> evident = dims_in_shapes(find_all(sink, Op::Param));
  for (const auto& [name, value] : bind_sizes(whole, inputs)) {
    if (!evident.contains(name)) inputs[name] = size_entry(value);
  }
}

/// Gives the dims the values that `bindings` has for them. One that is in an input's shape is then fixed.
UOp apply_dimensions(UOp sink, std::span<const DeclaredInput> declared, Bindings& bindings) {
  if (!bindings.ranges.empty()) fail("a .tenet file gives the bounds of its own dims, so none can be given");
  SizeValues fixed;
  for (const auto& [name, value] : bindings.dimensions) {
    const auto dim = std::ranges::find(declared, name, &DeclaredInput::name);
    if (dim == declared.end() || !dim->is_dim()) fail("the model has no dimension {:?}", name);
    bind_sizes(dim->param, {{name, size_entry(value)}});
    if (!bindings.inputs.emplace(name, size_entry(value)).second) fail("the size `{}` was given twice", name);
    const auto is_shaped_by_it = [&](const DeclaredInput& input) {
      return !input.is_dim() &&
             std::ranges::count(size_variables(input.param), dim->name(), &SizeVar::name) != 0;
    };
    if (std::ranges::any_of(declared, is_shaped_by_it)) fixed.emplace(name, value);
  }
  return fixed.empty() ? sink : specialize(sink.graph(), sink, fixed);
}

UOp bind_text(UOp sink, std::span<const DeclaredInput> declared, Bindings& bindings) {
  bind_inputs(specs_of(declared, sink, bindings), {.inputs = bindings.inputs});
  const UOp program = apply_dimensions(sink, declared, bindings);
  UOps given;
  for (const DeclaredInput& input : declared) {
    if (input.is_dim()) continue;
    if (input.default_value) bindings.inputs.try_emplace(input.name(), *input.default_value);
    if (bindings.inputs.contains(input.name())) given.push_back(input.param);
  }
  const std::set<std::string> evident = dims_in_shapes(given);
  for (const DeclaredInput& dim : declared) {
    if (dim.is_dim() && dim.default_value && !evident.contains(dim.name()))
      bindings.inputs.try_emplace(dim.name(), *dim.default_value);
  }
  if (!bindings.shapes_suffice) settle_sizes(sink, given, bindings.inputs);
  return program;
}

UOp bind_onnx(Graph& graph, const onnx::Model& model, Bindings& bindings, std::vector<DataCheck>* checks) {
  const UOp sink = onnx::import_model(graph, model, bindings, checks);
  if (bindings.ranges.empty() || bindings.shapes_suffice) return sink;
  UOps given;
  for (const auto& [name, type] : bind_inputs(model.inputs, bindings))
    given.push_back(make_param(graph, name, type));
  settle_sizes(sink, given, bindings.inputs);
  return sink;
}

}  // namespace

bool is_onnx_name(const std::string& path) {
  if (!has_ending(path, ".onnx") && !has_ending(path, ".tenet"))
    fail("{}: a model's name must end in .onnx or .tenet", path);
  return has_ending(path, ".onnx");
}

std::vector<Dimension> dimensions_of(std::span<const Size> sizes) {
  std::vector<Dimension> shape;
  for (const Size& size : sizes)
    shape.push_back(size.is_fixed() ? Dimension(size.constant()) : Dimension(format_as(size)));
  return shape;
}

UOp load_program(Graph& graph, const std::string& path, Bindings& bindings, const RandomInputs* random,
                 std::vector<DataCheck>* checks) {
  if (is_onnx_name(path)) {
    const onnx::Model model = onnx::read_model(path);
    if (random != nullptr) in_context(path, [&] { add_random_inputs(model.inputs, *random, bindings); });
    return in_context(path, [&] { return bind_onnx(graph, model, bindings, checks); });
  }
  std::vector<DeclaredInput> declared;
  const UOp sink = parse_program(graph, read_program_file(path), &declared);
  return in_context(path, [&] {
    check_stage(sink, Stage::Tensor);
    if (random != nullptr) add_random_inputs(declared, *random, bindings);
    return bind_text(sink, declared, bindings);
  });
}

}  // namespace tenet
