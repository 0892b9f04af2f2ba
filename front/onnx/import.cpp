#include "front/onnx/import.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

#include "front/context.h"
#include "front/onnx/operator.h"
#include "front/ops/elementwise.h"

namespace tenet::onnx {
namespace {

class Importer {
 public:
  Importer(Graph& graph, const Model& model, const Bindings& bindings)
      : graph_(graph), model_(model), bindings_(bindings), known_(bindings.inputs) {}

  UOp build() {
    for (const auto& [name, type] : bind_inputs(model_.inputs, bindings_)) {
      values_.emplace(name, graph_.make(Op::Param, {}, ParamArg{name, type.dtype, type.shape, type.sizes}));
    }
    // An input that was supplied keeps its place.
    for (const auto& [name, array] : model_.initializers) values_.emplace(name, ops::constant(graph_, array));
    for (const Operation& node : model_.nodes) {
      in_context(fmt::format("{} ({})", node.label(), node.type), [&] { add(node); });
    }

    if (model_.outputs.empty()) fail("the model has no outputs");
    UOps results;
    for (const std::string& name : model_.outputs) {
      if (!values_.contains(name)) fail("no node gives the output {:?}", name);
      if (std::ranges::count(model_.outputs, name) > 1) fail("the output {:?} is listed twice", name);
      results.push_back(values_.at(name));
    }
    return graph_.make(Op::Sink, results, model_.outputs);
  }

 private:
  void add(const Operation& node) {
    const Operator& known = *operators().at(node.type);
    if (node.outputs.empty()) fail("it has no outputs");
    if (std::ssize(node.inputs) > known.most_inputs) {
      fail("it takes at most {} input(s), not {}", known.most_inputs, node.inputs.size());
    }
    Call call{.graph = graph_, .node = node, .opset = model_.opset, .known = known_};
    for (const std::string& name : node.inputs) {
      if (!name.empty() && !values_.contains(name)) fail("nothing before it gives its input {:?}", name);
      call.inputs.push_back(name.empty() ? UOp() : values_.at(name));
    }

    const UOps results = std::visit([&](auto build) { return UOps{build(call)}; }, known.build);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const std::string& name = node.outputs[i];
      if (name.empty()) continue;
      if (i >= results.size()) fail("it gives at most {} outputs", results.size());
      if (!values_.emplace(name, known_.simplified(results[i])).second)
        fail("its output {:?} is already defined", name);
    }
  }

  Graph& graph_;
  const Model& model_;
  const Bindings& bindings_;
  ShapeValues known_;
  std::unordered_map<std::string, UOp> values_;
};

}  // namespace

UOp import_model(Graph& graph, const Model& model, const Bindings& bindings) {
  if (const std::vector<std::string> lines = unsupported_features(model); !lines.empty()) {
    fail("the model uses what Tenet does not support:\n  {}", fmt::join(lines, "\n  "));
  }
  return Importer(graph, model, bindings).build();
}

}  // namespace tenet::onnx
