#pragma once

#include "ir/node.h"

namespace tenet {

struct TensorType {
  DType dtype = DType::Void;
  Shape shape;
  bool operator==(const TensorType&) const = default;
};

/// As in "f32[2, 3]".
std::string format_as(const TensorType& type);
inline TensorType type_of(UOp node) { return {node.dtype(), node.shape()}; }
inline TensorType type_of(const Array& array) { return {array.dtype(), array.shape()}; }

/// The type of the node that these parts would make. Throws InputError, saying why, if there is none.
TensorType infer_type(Op op, std::span<const UOp> sources, const Arg& arg);

/// Whether the node names memory that Index and Address can point into.
bool is_buffer(UOp node);

}  // namespace tenet
