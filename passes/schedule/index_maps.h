#pragma once

// Which element of its source each element of a tensor op comes from.
//
// The indices may lie outside the node's shape, under a Pad. They then map to arbitrary ones, which is
// harmless: every op is total, loads included, and the Pad discards the value.

#include "passes/context.h"

namespace tenet {

/// For a view or a Pad. The results are simplified.
UOps source_indices(UOp node, std::span<const UOp> indices, PassContext& context);

/// For a Reduce, where `reduced` has an index for each axis that it removes.
UOps reduce_source_indices(UOp reduce, std::span<const UOp> indices, std::span<const UOp> reduced);

/// The sizes of the axes that a Reduce removes.
Shape reduced_shape(UOp reduce);

/// An operand of an elementwise op shares its indices, unless it has rank 0.
inline UOps operand_indices(UOp operand, const UOps& indices) {
  return operand.shape().empty() ? UOps{} : indices;
}

}  // namespace tenet
