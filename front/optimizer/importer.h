#pragma once

// What one ONNX node means. It is the import that `tenet run` uses, one node at a time.

#include "front/onnx/scope.h"

namespace tenet::optimizer {

class NodeImporter {
 public:
  NodeImporter(Graph& graph, int64_t opset);

  Graph& graph() const { return import_.graph; }
  int64_t opset() const { return model_.opset; }

  /// The node's results, with null for each that it leaves out, as for each such input. Gives nothing if
  /// Tenet cannot build the node at all the sizes of its inputs.
  std::optional<UOps> results_of(onnx::Operation node, std::span<const UOp> inputs);

  /// Whether it depends on no input and no size.
  bool is_constant(UOp tensor) { return import_.known.is_constant(tensor); }
  /// Whether it is a constant that is small, or takes no more room than the stored ones that it comes from.
  bool is_foldable(UOp tensor);
  /// Of a constant.
  Array value_of(UOp tensor) { return import_.known.fixed(tensor); }
  /// The elements of a short list of integers, if they are known as polynomials in the sizes.
  std::optional<Sizes> sizes_in(UOp tensor);

  /// A small constant as its values, so that equal ones are one node. Any other tensor is left as it is.
  UOp settled(UOp tensor);

 private:
  onnx::Model model_;
  Inputs no_inputs_;
  CompileOptions exact_ = {.math = MathMode::Exact};
  onnx::Import import_;
};

}  // namespace tenet::optimizer
