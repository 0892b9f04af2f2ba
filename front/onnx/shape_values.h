#pragma once

// The values that a model's shapes and branches depend on, worked out while it is imported. Those that vary
// with its sizes are Sizes.

#include <unordered_map>
#include <utility>

#include "backends/driver/engine.h"

namespace tenet::onnx {

/// A tensor of this type and shape that holds these values. It is a constant if all are fixed.
UOp tensor_of_sizes(Graph& graph, DType type, const Shape& shape, const Sizes& values);

class ShapeValues {
 public:
  /// Bools are 0 and 1. An element that is not known to be a Size is missing.
  using Elements = std::vector<std::optional<Size>>;

  /// An input's values may be used if they are among `supplied`. With `compiler`, work that would be slow on
  /// the evaluator is compiled for that back end.
  ShapeValues(const Inputs& supplied, const CompileOptions* compiler)
      : supplied_(supplied), compiler_(compiler) {}

  /// Whether the tensor depends on no input and no symbolic size.
  bool is_constant(UOp tensor);
  /// Whether `fixed` can give its value.
  bool is_available(UOp tensor);

  /// The value of a tensor that does not vary with a size. Throws InputError if it does, or if it uses an
  /// input that was not supplied.
  Array fixed(UOp tensor);
  /// The elements of a tensor of integers. Throws InputError as well if one is not a Size.
  Sizes symbolic(UOp tensor);
  /// Those of them that the values of no input decide.
  Elements known_sizes(UOp tensor);

  /// Whether all the inputs that the tensor uses were supplied.
  bool has_inputs_of(UOp tensor) { return !origins_of(tensor).missing; }
  /// The value of a tensor that `is_available`, which is not noted as an assumption. It remembers small and
  /// costly values on the way, so a loop that asks for its condition at each step does not compute the
  /// earlier steps again.
  Array computed(UOp tensor);

  /// The same values as `tensor`, made afresh from the sizes if they come from those alone. So what does not
  /// vary after all, such as the fixed part of a shape, becomes a constant.
  UOp simplified(UOp tensor);

  /// The values that have been worked out from inputs since the last call. What was built relies on them.
  std::vector<std::pair<UOp, Array>> take_assumptions() { return std::exchange(assumptions_, {}); }

 private:
  struct Origins {
    bool sizes = false;
    bool inputs = false;
    UOp missing;  ///< an input that was not supplied
  };

  Origins origins_of(UOp tensor);
  /// Null for a tensor that is large, holds floats or has a symbolic shape.
  const Elements* elements_of(UOp tensor, bool reads_inputs = true);
  Elements derived(UOp node, bool reads_inputs);
  Elements moved_elements(UOp node, bool reads_inputs);
  Elements reduced_elements(UOp node) const;

  const Inputs& supplied_;
  const CompileOptions* compiler_;
  std::unordered_map<UOp, Array> remembered_;
  std::vector<std::pair<UOp, Array>> assumptions_;
  std::unordered_map<UOp, Origins> origins_;
  std::unordered_map<UOp, Elements> elements_;
};

}  // namespace tenet::onnx
