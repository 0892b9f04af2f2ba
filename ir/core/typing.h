#pragma once

#include "ir/core/node.h"

namespace tenet {

struct TensorType {
  DType dtype = DType::Void;
  Shape shape;
  Sizes sizes;  ///< empty unless one is symbolic, and then `shape` holds their bounds

  /// Throws InputError if a size may be negative.
  static TensorType of_sizes(DType dtype, Sizes sizes);
  Sizes all_sizes() const { return sizes.empty() ? sizes_of(shape) : sizes; }
  bool operator==(const TensorType&) const = default;
};

/// As in "f32[2, 3]".
std::string format_as(const TensorType& type);
inline TensorType type_of(UOp node) {
  return {node.dtype(), node.shape(), node.is_symbolic() ? node.sizes() : Sizes()};
}
inline TensorType type_of(const Array& array) { return {array.dtype(), array.shape()}; }

/// The type of the node that these parts would make. Throws InputError, saying why, if there is none.
TensorType infer_type(Op op, std::span<const UOp> sources, const Arg& arg);

/// Whether the node names memory that Index and Address can point into.
bool is_buffer(UOp node);
bool in_space(UOp node, Space space);
/// The Buffer, Param or Data beneath any After and Stage.
UOp storage_of(UOp buffer);
bool is_state(UOp node);

}  // namespace tenet
