#include "front/models/load.h"

#include <algorithm>
#include <set>

#include "front/onnx/import.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/program/random_key.h"
#include "ir/program/specialize.h"

namespace tenet {
namespace {

/// An input that has a default, that is a state, or that no output uses, may be left out. So may a dim.
std::vector<InputSpec> specs_of(const TensorProgram& program, const Bindings& bindings) {
  const UOps used = find_all(with_findings(program.sink, program.checks), Op::Param);
  std::vector<InputSpec> specs;
  for (const DeclaredInput& input : program.inputs) {
    if (input.is_dim() && !bindings.inputs.contains(input.name())) continue;
    const bool is_needed = !input.default_value && !is_state(input.param) && !bindings.shapes_suffice &&
                           std::ranges::count(used, input.param) != 0;
    InputSpec& spec = specs.emplace_back(spec_of(input.name(), input.param));
    spec.optional = !is_needed;
    spec.names_bind = true;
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

/// Checks the sizes against the shapes of all of `given`. Adds to `inputs` each size that a run could not
/// read from the shape of an input in use.
void settle_sizes(const TensorProgram& program, std::span<const UOp> given, Inputs& inputs) {
  const UOp whole = with_extra_results(with_findings(program.sink, program.checks), given);
  const std::set<std::string> evident = dims_in_shapes(find_all(program.sink, Op::Param));
  for (const auto& [name, value] : bind_sizes(whole, inputs)) {
    if (!evident.contains(name)) inputs[name] = size_entry(value);
  }
}

/// Gives the dims the values that `bindings` has for them. One that is in an input's shape is then fixed.
TensorProgram apply_dimensions(const TensorProgram& program, Bindings& bindings) {
  const std::vector<DeclaredInput>& declared = program.inputs;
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
  return fixed.empty() ? program : specialize(program, fixed);
}

/// A run that is not given a key gets a new one, or with random inputs their seed.
void add_random_key(const RandomInputs* random, Bindings& bindings) {
  if (bindings.shapes_suffice) return;
  Array key = new_random_key();
  if (random != nullptr) key.set(0, Scalar::from_bits(DType::U64, random->seed));
  bindings.inputs.emplace(kRandomKey, std::move(key));
}

/// The inputs that a tensor with no name could be for: those with no default or, if all have one, all.
Names takers_of_unnamed(std::span<const InputSpec> inputs) {
  const bool all_optional = std::ranges::all_of(inputs, &InputSpec::optional);
  Names names;
  for (const InputSpec& input : inputs) {
    if (all_optional || !input.optional) names.push_back(input.name);
  }
  return names;
}

/// The initializers that a caller may replace.
Inputs defaults_of(const onnx::Model& model) {
  Inputs defaults;
  for (const InputSpec& input : model.inputs) {
    const auto value = model.initializers.find(input.name);
    if (value != model.initializers.end() && input.dtype != DType::Void) defaults.insert(*value);
  }
  return defaults;
}

/// The program declares the symbolic dimensions, in the order in which the inputs first name them, and then
/// the inputs with their defaults.
TensorProgram imported(Graph& graph, const onnx::Model& model, const Bindings& bindings) {
  TensorProgram program = onnx::import_model(graph, model, bindings);
  const Inputs defaults = defaults_of(model);
  std::vector<DeclaredInput> dims;
  for (DeclaredInput& input : program.inputs) {
    const auto value = defaults.find(input.name());
    if (value != defaults.end() && could_fit(type_of(input.param), type_of(value->second)))
      input.default_value = value->second;
    for (const Size& size : input.param.sizes()) {
      for (const SizeVar& variable : size.variables()) {
        const UOp dim = size_node(graph, Size(variable), DType::I64);
        if (std::ranges::count(dims, dim, &DeclaredInput::param) == 0) dims.push_back({dim});
      }
    }
  }
  program.inputs.insert(program.inputs.begin(), dims.begin(), dims.end());
  program.inputs = all_inputs(program);  // adds the random key
  return program;
}

/// Without values both branches of an `If` are built, so the program holds whichever is taken.
std::optional<TensorProgram> imported_from_types(Graph& graph, const onnx::Model& model, Bindings bindings) {
  for (const auto& [name, array] : std::exchange(bindings.inputs, {}))
    bindings.types.emplace(name, type_of(array));
  try {
    return imported(graph, model, bindings);
  } catch (const InputError&) {
    return std::nullopt;  // the import with values says what is wrong, if anything still is
  }
}

}  // namespace

InputSpec spec_of(const std::string& name, UOp tensor) {
  std::vector<Dimension> shape;
  for (const Size& size : tensor.sizes())
    shape.push_back(size.is_fixed() ? Dimension(size.constant()) : Dimension(format_as(size)));
  return {.name = name, .dtype = tensor.dtype(), .shape = shape};
}

TensorProgram bind_model(Graph& graph, const onnx::Model& model, Bindings& bindings,
                         const RandomInputs* random) {
  name_unnamed_input(takers_of_unnamed(model.inputs), model.inputs, bindings);
  if (random != nullptr) add_random_inputs(model.inputs, *random, bindings);
  if (bindings.keeps_defaults) bindings.inputs.merge(defaults_of(model));
  if (bindings.keeps_defaults && bindings.shapes_suffice && !bindings.inputs.empty()) {
    if (std::optional<TensorProgram> general = imported_from_types(graph, model, bindings)) return *general;
  }
  bindings.guesses_bounds = true;
  add_random_key(random, bindings);
  TensorProgram program = imported(graph, model, bindings);
  if (std::ranges::count(program.inputs, kRandomKey, &DeclaredInput::name) == 0)
    bindings.inputs.erase(std::string(kRandomKey));
  if (bindings.ranges.empty() || bindings.shapes_suffice) return program;
  UOps given;
  for (const DeclaredInput& input : program.inputs) {
    if (!input.is_dim()) given.push_back(input.param);
  }
  settle_sizes(program, given, bindings.inputs);
  return program;
}

TensorProgram bind_program(const TensorProgram& written, Bindings& bindings, const RandomInputs* random) {
  const std::vector<DeclaredInput>& declared = written.inputs;
  std::vector<InputSpec> plain;
  for (const DeclaredInput& input : declared) {
    if (input.is_dim() || is_state(input.param)) continue;
    if (input.name() != kRandomKey) {
      plain.push_back({.name = input.name(), .optional = input.default_value.has_value()});
    } else if (!input.default_value) {
      add_random_key(random, bindings);
    }
  }
  name_unnamed_input(takers_of_unnamed(plain), specs_of(written, bindings), bindings);
  if (random != nullptr) add_random_inputs(declared, *random, bindings);
  bind_inputs(specs_of(written, bindings), {.inputs = bindings.inputs});
  TensorProgram program = apply_dimensions(written, bindings);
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
  if (!bindings.shapes_suffice) settle_sizes(written, given, bindings.inputs);
  return program;
}

}  // namespace tenet
