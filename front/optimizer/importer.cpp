#include "front/optimizer/importer.h"

#include "front/onnx/operator.h"
#include "ir/core/traverse.h"
#include "ir/ops/elementwise.h"

namespace tenet::optimizer {
namespace {

constexpr int64_t kMostSettledElements = 4096;
constexpr int64_t kLongestSizeList = 64;
constexpr int64_t kAlwaysFoldedBytes = 1 << 20;

int64_t bytes_in(UOp tensor) { return element_count(tensor.shape()) * byte_size(tensor.dtype()); }

}  // namespace

NodeImporter::NodeImporter(Graph& graph, int64_t opset)
    : model_{.opset = opset}, import_{graph, model_, onnx::ShapeValues(no_inputs_, &exact_)} {}

std::optional<UOps> NodeImporter::results_of(onnx::Operation node, std::span<const UOp> inputs) {
  if (!onnx::objections(node, opset()).empty()) return std::nullopt;
  import_.checks.clear();
  import_.node_count = 0;
  onnx::Scope scope(import_);
  node.inputs.clear();
  for (const UOp input : inputs) {
    node.inputs.push_back(input ? fmt::format("input {}", node.inputs.size()) : "");
    if (input) scope.define(node.inputs.back(), input);
  }
  for (size_t position = 0; position < node.outputs.size(); ++position) {
    if (!node.outputs[position].empty()) node.outputs[position] = fmt::format("output {}", position);
  }
  try {
    UOps results;
    for (const onnx::Value& result : scope.run({}, {&node, 1}, node.outputs))
      results.push_back(node.outputs[results.size()].empty() ? UOp() : settled(onnx::tensor_in(result)));
    return results;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

bool NodeImporter::is_foldable(UOp tensor) {
  if (!is_constant(tensor)) return false;
  if (bytes_in(tensor) <= kAlwaysFoldedBytes) return true;
  int64_t stored = 0;
  for (const UOp part : find_all(tensor, Op::Data)) stored += bytes_in(part);
  return bytes_in(tensor) <= stored;
}

std::optional<Sizes> NodeImporter::sizes_in(UOp tensor) {
  if (!tensor || !is_signed(tensor.dtype()) || tensor.is_symbolic() || tensor.shape().size() > 1 ||
      element_count(tensor.shape()) > kLongestSizeList)
    return std::nullopt;
  try {
    return import_.known.symbolic(tensor);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

UOp NodeImporter::settled(UOp tensor) {
  if (!is_constant(tensor) || ops::uniform_value(tensor) ||
      element_count(tensor.shape()) > kMostSettledElements)
    return tensor;
  const Array values = value_of(tensor);
  bool is_uniform = values.size() > 0;
  for (int64_t i = 1; is_uniform && i < values.size(); ++i) is_uniform = values.at(i) == values.at(0);
  return is_uniform ? ops::full(graph(), tensor.sizes(), values.at(0)) : ops::constant(graph(), values);
}

}  // namespace tenet::optimizer
