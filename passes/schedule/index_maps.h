#pragma once

// Which element of its source each element of a tensor op comes from.
//
// The indices may lie outside the node's shape, under a Pad. They then map to arbitrary ones, which is
// harmless: every op is total, loads included, and the Pad discards the value.

#include <map>

#include "passes/context.h"

namespace tenet {

/// For a view or a Pad. The results are simplified.
UOps source_indices(UOp node, std::span<const UOp> indices, PassContext& context);

/// For a Reduce, where `reduced` has an index for each axis that it removes.
UOps reduce_source_indices(UOp reduce, std::span<const UOp> indices, std::span<const UOp> reduced);

/// The sizes of the axes that a Reduce removes, and their bounds.
Sizes reduced_sizes(UOp reduce);
Shape reduced_shape(UOp reduce);

/// The type in which a Reduce keeps its total. Halves are summed at f32.
DType total_type(UOp reduce);

/// Whether each index lies within its axis.
UOp inside_shape(Graph& graph, std::span<const UOp> indices, const Shape& shape);

/// The vector of all positions in a Put's tensor, if its own are a view of that which repeats none. Such a
/// Put needs neither checks nor an order. Null for any other.
UOp counter_behind(UOp put);

/// For a Put that has a `counter_behind`: where its value at `indices` goes. The results are simplified.
UOps put_indices(UOp put, UOps indices, PassContext& context);

/// Whether it is a Gather along a symbolic axis whose positions are sums of multiples of counters, and are
/// never out of range. It is then as cheap as a view.
bool is_window(UOp node);

/// The indices of the element at a row-major position. The results are not simplified.
UOps indices_at(UOp position, const Sizes& sizes);

/// An operand of an elementwise op shares its indices, unless it has rank 0.
inline UOps operand_indices(UOp operand, const UOps& indices) {
  return operand.shape().empty() ? UOps{} : indices;
}

/// One element of a shaped node.
using NodeElement = std::pair<UOp, UOps>;

/// Builds the value of each element once, after those that it is made from, and without recursing.
class ElementValues {
 public:
  /// The element's value if it is built. Otherwise queues it, and gives null.
  UOp known(UOp node, UOps indices);
  /// `build` asks `known` for what it needs. If any is null it gives null, and is tried again after those.
  UOp resolve(UOp node, const UOps& indices, const std::function<UOp(UOp, const UOps&)>& build);

 private:
  std::map<NodeElement, UOp> values_;
  std::vector<NodeElement> pending_;
};

}  // namespace tenet
