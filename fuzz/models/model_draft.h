#pragma once

// A model that grows by one valid node at a time, with the value of each of its tensors.

#include "fuzz/generate/random.h"
#include "fuzz/models/filter.h"
#include "fuzz/models/model_case.h"

namespace tenet::fuzz {

/// What the elements of a new tensor are like. Integers are small, and positive where floats would be.
enum class Spread : uint8_t { Normal, Wide, Unit, Positive, AboveOne, Whole };

class ModelDraft {
 public:
  ModelDraft(Random& random, const ModelFilter& filter);

  Random& random() { return random_; }
  const ModelFilter& filter() const { return filter_; }
  int64_t opset() const { return model_.opset; }
  /// The float type of most of its tensors.
  DType usual_type() const { return usual_type_; }
  size_t node_count() const { return model_.nodes.size(); }

  const Array& value(const std::string& name) const { return values_.at(name); }
  /// The inputs that a node reads, and the results of nodes, oldest first.
  const Names& tensors() const { return tensors_; }

  /// Mostly sizes that real models have, and otherwise those at the edges.
  Shape random_shape(int64_t rank);
  /// One that broadcasts with `shape`, and nearly always to it.
  Shape shape_beside(const Shape& shape);
  Array random_values(DType type, const Shape& shape, Spread spread, double scale = 1);
  /// Often one that an optimiser looks for, such as 0 or 1.
  Scalar random_scalar(DType type);

  /// These give the new tensor's name. It is dropped unless a node comes to read it.
  std::string input(const Array& values);
  std::string constant(const Array& values);

  /// Names the node and its results, and gives the first. Throws InputError, and adds nothing, unless it is
  /// valid, its types are admitted and its results are of use.
  std::string add(onnx::Operation node);

  /// Its outputs are the results that no node reads, and perhaps another. There must be a node.
  Case finish(Graph& graph, bool keeps_axes_open);

 private:
  Random& random_;
  const ModelFilter& filter_;
  DType usual_type_;
  bool has_edge_sizes_;
  bool has_open_axes_;
  onnx::Model model_;
  Inputs inputs_;
  NamedArrays values_;
  Names tensors_;
};

}  // namespace tenet::fuzz
