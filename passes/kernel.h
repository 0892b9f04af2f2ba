#pragma once

// What several passes need to know about a kernel's loops and buffers.

#include <algorithm>
#include <unordered_set>

#include "ir/core/traverse.h"
#include "ir/core/typing.h"

namespace tenet {

using NodeSet = std::unordered_set<UOp>;

/// Makes ranges and buffers whose ids are not yet in use.
class FreshIds {
 public:
  explicit FreshIds(Graph& graph) : graph_(graph) {}
  /// Avoids every id that `root` reaches.
  explicit FreshIds(UOp root);

  UOp range(int64_t extent, Role role = Role::Serial);
  UOp buffer(Space space, const TensorType& type);
  /// One index for each axis: a new range, or 0 where the size is 1.
  UOps indices(const Shape& shape);

 private:
  Graph& graph_;
  int64_t next_range_ = 0;
  int64_t next_buffer_ = 0;
};

inline int64_t range_id(UOp range) { return range.arg_as<RangeArg>().id; }

/// Those of the nodes that satisfy the predicate, in their order.
UOps nodes_where(std::span<const UOp> nodes, const auto& predicate) {
  UOps chosen;
  std::ranges::copy_if(nodes, std::back_inserter(chosen), predicate);
  return chosen;
}

UOps ranges_among(std::span<const UOp> nodes);
UOps with_role(std::span<const UOp> ranges, Role role);
UOps without_role(std::span<const UOp> ranges, Role role);
inline bool has_role(std::span<const UOp> ranges, Role role) { return !with_role(ranges, role).empty(); }
Shape extents_of(std::span<const UOp> ranges);
/// The product of the extents.
double trip_count(std::span<const UOp> ranges);

/// Of a Fold: the constant that a part of it starts from, and the kind of Fold that combines such parts.
UOp neutral_of(UOp fold);
ReduceKind merging_kind(UOp fold);

int64_t byte_count(UOp buffer);

/// The row-major position that an Index names, not simplified.
UOp flat_offset(UOp index);

/// Whether it is a kernel's first argument, which the kernel writes.
inline bool is_result(UOp buffer) {
  return in_space(buffer, Space::Argument) && buffer.arg_as<BufferArg>().id == 0;
}
/// Whether a Load under `root` reads that.
bool reads_result(UOp root);

/// Rebuilds from the leaves up, passing each selected node through `lower`.
UOp lower_each(UOp root, const NodePredicate& selects, const std::function<UOp(UOp)>& lower);

/// Each Prefetch becomes its value.
UOp without_prefetches(UOp root);

}  // namespace tenet
