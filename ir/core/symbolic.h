#pragma once

// Tensors whose sizes are symbolic. A node's `shape` holds the greatest value of each of its `sizes`.

#include "ir/core/node.h"

namespace tenet {

/// The lists of a Reshape or Expand (one) or of a Pad or Shrink (two), whether or not they are fixed.
SizeLists size_lists(Op op, const Arg& arg);
inline SizeLists size_lists(UOp node) { return size_lists(node.op(), node.arg()); }

/// A Reshape, Expand, Pad or Shrink. It gets the op's plain argument if every entry is fixed.
UOp moved(Op op, UOp tensor, SizeLists lists);

/// `tensor` under `sizes` by NumPy's rule, through a reshape and an expand where they are needed.
UOp broadcast_to_sizes(UOp tensor, const Sizes& sizes);

/// The sizes of the result of an elementwise op by NumPy's rule. A symbolic size broadcasts only with itself
/// and with 1. Throws InputError.
Sizes broadcast_sizes(const Sizes& a, const Sizes& b);

/// The vector 0, 1, ... size - 1.
UOp iota(Graph& graph, DType type, const Size& size);

/// Each element's own row-major position, as an i64. A view of this says where a Put writes.
UOp positions_in(Graph& graph, const Sizes& sizes);

/// The value as a rank-0 expression over Vars: of `i64` in a tensor program, and of `index` in a kernel.
UOp size_node(Graph& graph, const Size& size, DType type = DType::Index);

/// `sizes`, with each variable replaced by what `value_of` gives for it.
Sizes with_variables_replaced(Sizes sizes, const std::function<Size(const SizeVar&)>& value_of);

/// The variables that `root` reaches, in sizes or as Vars other than `core_id`, ascending.
std::vector<SizeVar> size_variables(UOp root);

}  // namespace tenet
