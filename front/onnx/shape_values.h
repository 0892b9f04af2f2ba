#pragma once

// The values of the small tensors in which a model does arithmetic on shapes, as polynomials in its sizes.

#include <unordered_map>

#include "ir/node.h"

namespace tenet::onnx {

/// A tensor of this type and shape that holds these values. It is a constant if all are fixed.
UOp tensor_of_sizes(Graph& graph, DType type, const Shape& shape, const Sizes& values);

class ShapeValues {
 public:
  /// An input's values may be used if they are among `supplied`.
  explicit ShapeValues(const Inputs& supplied) : supplied_(supplied) {}

  /// The value of a tensor that does not vary with a size. Throws InputError if it does, or if it uses an
  /// input that was not supplied.
  Array fixed(UOp tensor);
  /// The elements of a tensor of integers. Throws InputError as well if one is not a polynomial.
  Sizes symbolic(UOp tensor);

  /// The same values as `tensor`, made afresh from the sizes if they come from those alone. So what does not
  /// vary after all, such as the fixed part of a shape, becomes a constant.
  UOp simplified(UOp tensor);

 private:
  /// Bools are 0 and 1. An element that is not known to be a polynomial is missing.
  using Elements = std::vector<std::optional<Size>>;

  struct Origins {
    bool sizes = false;
    bool inputs = false;
  };

  Origins origins_of(UOp tensor);
  /// Null for a tensor that is large, holds floats or has a symbolic shape.
  const Elements* elements_of(UOp tensor);
  Elements derived(UOp node) const;
  Elements moved_elements(UOp node) const;
  Elements reduced_elements(UOp node) const;

  const Inputs& supplied_;
  std::unordered_map<UOp, Origins> origins_;
  std::unordered_map<UOp, Elements> elements_;
};

}  // namespace tenet::onnx
