#include "front/onnx/import.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "front/models/size_domain.h"
#include "front/onnx/scope.h"
#include "ir/core/build.h"
#include "ir/program/random_key.h"
#include "support/error_context.h"

namespace tenet::onnx {
namespace {

TensorProgram built(Import& import, const InputTypes& types) {
  Graph& graph = import.graph;
  const Model& model = import.model;
  Scope scope(import);
  for (const auto& [name, type] : types) scope.define(name, make_param(graph, name, type));
  const Values values = scope.run(model.initializers, model.nodes, model.outputs);

  if (model.outputs.empty()) fail("the model has no outputs");
  UOps results;
  for (const std::string& name : model.outputs) {
    results.push_back(
        in_context(fmt::format("output {:?}", name), [&] { return tensor_in(values[results.size()]); }));
  }
  const ComputedSizes sizes = import.sizes ? import.sizes->above(0) : ComputedSizes();
  TensorProgram program{graph.make(Op::Sink, sizes.attached(results), model.outputs)};
  for (const InputSpec& input : model.inputs) {
    if (types.contains(input.name))
      program.inputs.push_back({make_param(graph, input.name, types.at(input.name))});
  }
  std::set<UOp> seen;
  for (DataCheck& check : import.checks) {
    check.finding = sizes.attached(check.finding);
    if (seen.insert(check.finding).second) program.checks.push_back(std::move(check));
  }
  program.origins = std::move(import.origins);
  return program;
}

}  // namespace

TensorProgram import_model(Graph& graph, const Model& model, const Bindings& bindings) {
  if (const std::vector<std::string> lines = unsupported_features(model); !lines.empty()) {
    fail("the model uses what Tenet does not support:\n  {}", fmt::join(lines, "\n  "));
  }
  // The random operators read their key although the model does not declare it.
  Bindings declared = bindings;
  if (std::ranges::count(model.inputs, kRandomKey, &InputSpec::name) == 0)
    declared.inputs.erase(std::string(kRandomKey));
  SizeDomain domain(bind_inputs(model.inputs, declared), bindings);
  DataSizes::Choices choices;
  for (ControlFlow control = bindings.control;;) {
    Import import{graph, model, ShapeValues(bindings.inputs, bindings.compiler), control};
    if (control >= ControlFlow::Needed)
      import.sizes.emplace(domain, choices, import.known, bindings.guesses_bounds);
    try {
      return built(import, domain.types());
    } catch (const InputError&) {
      const bool is_about_data = import.unmet && import.sizes && import.sizes->is_about_data(*import.unmet);
      if (is_about_data && import.sizes->narrow(*import.unmet)) continue;
      choices.narrowed.clear();
      if (domain.narrow(is_about_data ? std::nullopt : import.unmet)) continue;
      // Sizes that data decides can be worked out now only if the inputs' are fixed.
      if (control < ControlFlow::Needed ||
          (import.sizes->depth() > 0 && !bindings.ranges.empty() && bindings.narrowing != Narrowing::Any))
        throw;
      control = ControlFlow::Scans;
    }
  }
}

}  // namespace tenet::onnx
