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

/// `size`, with `value` in place of one variable.
Size with_value(const Size& size, const SizeVar& x, const Size& value);
/// A variable with these bounds, or a number if they are equal.
Size size_between(const std::string& name, int64_t least, int64_t greatest);

/// The variables in the node's own sizes and argument, other than `core_id`. One may come more than once.
std::vector<SizeVar> variables_named_by(UOp node);
/// Those of all that the roots reach, ascending.
std::vector<SizeVar> variables_named_in(std::span<const UOp> roots);
/// Those of them that a run must be given: all but the ones that `root` computes.
std::vector<SizeVar> size_variables(UOp root);

}  // namespace tenet
