#pragma once

// The values of the small tensors in which a model does arithmetic on shapes, as polynomials in its sizes.

#include <unordered_map>
#include <utility>

#include "front/onnx/early_values.h"

namespace tenet::onnx {

/// A tensor of this type and shape that holds these values. It is a constant if all are fixed.
UOp tensor_of_sizes(Graph& graph, DType type, const Shape& shape, const Sizes& values);

class ShapeValues {
 public:
  /// An input's values may be used if they are among `supplied`. See EarlyValues for `compiler`.
  ShapeValues(const Inputs& supplied, const CompileOptions* compiler) : early_(supplied, compiler) {}

  /// Whether the tensor depends on no input and no symbolic size.
  bool is_constant(UOp tensor);
  /// Whether `fixed` can give its value.
  bool is_available(UOp tensor);

  /// The value of a tensor that does not vary with a size. Throws InputError if it does, or if it uses an
  /// input that was not supplied.
  Array fixed(UOp tensor);
  /// The elements of a tensor of integers. Throws InputError as well if one is not a polynomial.
  Sizes symbolic(UOp tensor);

  /// The same values as `tensor`, made afresh from the sizes if they come from those alone. So what does not
  /// vary after all, such as the fixed part of a shape, becomes a constant.
  UOp simplified(UOp tensor);

  /// The values that have been worked out from inputs since the last call. What was built relies on them.
  std::vector<std::pair<UOp, Array>> take_assumptions() { return std::exchange(assumptions_, {}); }

 private:
  /// Bools are 0 and 1. An element that is not known to be a polynomial is missing.
  using Elements = std::vector<std::optional<Size>>;

  struct Origins {
    bool sizes = false;
    bool inputs = false;
    UOp missing;  ///< an input that was not supplied
  };

  Origins origins_of(UOp tensor);
  /// Null for a tensor that is large, holds floats or has a symbolic shape.
  const Elements* elements_of(UOp tensor);
  Elements derived(UOp node);
  Elements moved_elements(UOp node);
  Elements reduced_elements(UOp node) const;

  EarlyValues early_;
  std::vector<std::pair<UOp, Array>> assumptions_;
  std::unordered_map<UOp, Origins> origins_;
  std::unordered_map<UOp, Elements> elements_;
};

}  // namespace tenet::onnx
