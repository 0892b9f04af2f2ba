#pragma once

// A directed rule is applied once, at a node that a pass chooses, and never by the Rewriter. It goes through
// the same Matcher. The graph has no op that keeps the axes that it reduces, so a rule's Reduce stands for
// `with_kept_axes` of the graph's, and tensors of `index` are made as `i64`.

#include <map>

#include "ir/core/node.h"
#include "rules/language/rule.h"

namespace tenet {

/// What a pass brings to a rule.
struct Given {
  std::map<std::string_view, Size> numbers;  ///< by name
  Ints marks;                                ///< for a list of bools
  /// Makes a `scatter_sum`, which takes several ops.
  std::function<UOp(const Sizes& sizes, UOp positions, UOp updates, int64_t axis)> scatter_sum;
};

/// What the rule makes of the node, or null unless it matches and the bounds of the sizes establish its
/// guard.
UOp apply_directed(const Rule& rule, UOp node, const Given& given = {});

/// The same for a derivative, with respect to the node's source at `position`. It takes a Reduce as it is.
/// An elementwise rule gives the node's shape, whatever that source's.
UOp apply_derivative(const Rule& rule, UOp node, size_t position, UOp cotangent, const Given& given = {});

/// For rules that are meant for the Rewriter. Throws LocatedError.
void check_all_can_be_applied(std::span<const Rule> rules);

/// A Reshape of a Reduce, which has the reduced axes at size 1.
UOp with_kept_axes(UOp reduce);

/// For each axis of an Expand, whether it changes the size.
Ints widened_axes(UOp expand);

}  // namespace tenet
