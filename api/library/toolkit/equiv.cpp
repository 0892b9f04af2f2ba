#include "verify/equiv/equiv.h"

#include <algorithm>
#include <array>
#include <set>

#include "api/library/tensors/lazy.h"
#include "api/library/toolkit/rules.h"
#include "api/library/toolkit/source.h"
#include "support/error_context.h"

namespace tenet::api {
namespace {

/// Those of the dims that name a dimension of the model.
Dims dims_in(const onnx::Model& model, Dims dims) {
  std::erase_if(dims, [&](const auto& dim) {
    return std::ranges::none_of(model.inputs, [&](const InputSpec& input) {
      return input.shape && std::ranges::count(*input.shape, Dimension(dim.first)) != 0;
    });
  });
  return dims;
}

/// These two take the dimensions that the program has out of `unused`.
ComparedProgram compared_model(Graph& graph, const Source& source, const Dims& dims, Dims& unused) {
  const auto model = std::make_shared<const onnx::Model>(read_onnx(source));
  const auto import_without = [&graph, name = source_name(source), dims, model](const Names& left_out) {
    onnx::Model rest = *model;
    std::erase_if(rest.inputs,
                  [&](const InputSpec& input) { return std::ranges::count(left_out, input.name) != 0; });
    Bindings bindings = bindings_of(dims_in(rest, dims));
    bindings.shapes_suffice = bindings.keeps_defaults = true;
    return in_context(name, [&] { return bind_model(graph, rest, bindings); });
  };
  ComparedProgram compared{import_without({}), import_without};
  const Dims given = dims_in(*model, dims);
  for (const auto& [name, dim] : given) unused.erase(name);
  const auto is_open = [&](const Dimension& size) {
    return std::holds_alternative<std::string>(size) && !given.contains(std::get<std::string>(size));
  };
  for (const InputSpec& input : model->inputs) {
    if (!input.shape || std::ranges::any_of(*input.shape, is_open)) compared.open_shapes.insert(input.name);
  }
  return compared;
}

ComparedProgram compared_text(Graph& graph, const Source& source, const Dims& dims, Dims& unused) {
  const TensorProgram program = read_program(graph, source);
  const Bindings sizes = bindings_of(dims);
  for (const DeclaredInput& input : program.inputs) {
    if (input.is_dim() && sizes.dimensions.contains(input.name())) unused.erase(input.name());
  }
  return {in_context(source_name(source), [&] { return with_dims(program, sizes); })};
}

Difference difference_of(const tenet::Difference& found, const TensorProgram& first,
                         const TensorProgram& second) {
  const auto lacks = [](const TensorProgram& program, const std::string& name) {
    return std::ranges::count(program.inputs, name, &DeclaredInput::name) == 0;
  };
  Difference difference{.error = found.error, .output = found.output};
  for (const auto& [name, array] : found.inputs) {
    difference.inputs.emplace(name, tensor_of(array));
    if (lacks(first, name)) difference.only[name] = "second";
    if (lacks(second, name)) difference.only[name] = "first";
  }
  for (const DeclaredInput& input : first.inputs) {
    if (!found.inputs.contains(input.name()) && (input.default_value || is_state(input.param)))
      difference.left_out.push_back(input.name());
  }
  if (const auto& element = found.element) {
    difference.element = {std::vector(element->index.begin(), element->index.end()),
                          element->first.to_string(), element->second.to_string()};
  }
  return difference;
}

}  // namespace

Equivalence equiv(const Source& first, const Source& second, const EquivOptions& options) {
  if (!(options.timeout > 0)) refuse("--timeout needs a positive number of seconds");
  return for_caller([&] {
    Dims unused = options.dims;
    Graph graph;
    const auto compared = [&](const Source& source) {
      return (is_onnx(source) ? compared_model : compared_text)(graph, source, options.dims, unused);
    };
    const std::array programs{compared(first), compared(second)};
    for (const auto& [name, dim] : unused) {
      if (std::holds_alternative<int64_t>(dim)) fail("neither program has a dimension {:?}", name);
      fail("--dim gives bounds only to a dimension of an ONNX model, and {:?} is none", name);
    }
    const tenet::EquivOptions limits{.licences = granted_by(inner(options.math)),
                                     .timeout = options.timeout,
                                     .wants_scripts = options.smt_lib};
    tenet::Equivalence found =
        with_solver([&] { return decide_equivalence(programs[0], programs[1], limits); });

    Equivalence result{.verdict = outer(found.verdict()), .scripts = std::move(found.scripts)};
    for (const auto& [name, verdict, detail] : found.outputs)
      result.outputs.push_back({name, outer(verdict), detail});
    if (found.difference)
      result.difference = difference_of(*found.difference, programs[0].program, programs[1].program);
    return result;
  });
}

}  // namespace tenet::api
