#include "passes/kernel.h"

#include <algorithm>

#include "ir/core/build.h"
#include "ir/eval/arithmetic.h"

namespace tenet {

FreshIds::FreshIds(UOp root) : graph_(root.graph()) {
  for (const UOp node : toposort(root)) {
    if (node.op() == Op::Range) next_range_ = std::max(next_range_, range_id(node) + 1);
    if (node.op() == Op::Buffer) next_buffer_ = std::max(next_buffer_, node.arg_as<BufferArg>().id + 1);
  }
}

UOp FreshIds::range(int64_t extent, Role role) {
  return graph_.make(Op::Range, {}, RangeArg{next_range_++, extent, role});
}

UOp FreshIds::buffer(Space space, const TensorType& type) {
  return graph_.make(Op::Buffer, {}, BufferArg{space, next_buffer_++, type.dtype, type.shape, type.sizes});
}

UOps FreshIds::indices(const Shape& shape) {
  UOps result;
  for (const int64_t size : shape) result.push_back(size == 1 ? graph_.index(0) : range(size));
  return result;
}

UOps ranges_among(std::span<const UOp> nodes) {
  return nodes_where(nodes, [](UOp node) { return node.op() == Op::Range; });
}

UOps with_role(std::span<const UOp> ranges, Role role) {
  return nodes_where(ranges, [&](UOp range) { return range.role() == role; });
}

UOps without_role(std::span<const UOp> ranges, Role role) {
  return nodes_where(ranges, [&](UOp range) { return range.role() != role; });
}

Shape extents_of(std::span<const UOp> ranges) {
  Shape extents;
  std::ranges::transform(ranges, std::back_inserter(extents), &UOp::extent);
  return extents;
}

double trip_count(std::span<const UOp> ranges) {
  double trips = 1;
  for (const UOp range : ranges) trips *= static_cast<double>(range.extent());
  return trips;
}

UOp neutral_of(UOp fold) {
  return fold.graph().constant(*neutral_element(combiner(fold.arg_as<ReduceKind>()), fold.dtype()));
}

ReduceKind merging_kind(UOp fold) {
  const auto kind = fold.arg_as<ReduceKind>();
  return kind == ReduceKind::Dot ? ReduceKind::Sum : kind;
}

int64_t byte_count(UOp buffer) { return element_count(buffer.shape()) * byte_size(buffer.dtype()); }

UOp flat_offset(UOp index) {
  const Ints strides = row_major_strides(index[0].shape());
  UOp offset;
  for (size_t axis = 0; axis + 1 < index.sources().size(); ++axis) {
    const UOp term = index[1 + axis] * strides[axis];
    offset = offset ? offset + term : term;
  }
  return offset ? offset : index.graph().index(0);
}

bool reads_result(UOp root) {
  return std::ranges::any_of(find_all(root, Op::Load), [](UOp load) { return is_result(load[0][0]); });
}

UOp lower_each(UOp root, const NodePredicate& selects, const std::function<UOp(UOp)>& lower) {
  return transform(root, [&](UOp node, std::span<const UOp> sources) {
    return selects(node) ? lower(node.with_sources(sources)) : node.with_sources(sources);
  });
}

UOp without_prefetches(UOp root) {
  return transform(root, [](UOp node, std::span<const UOp> sources) {
    return node.op() == Op::Prefetch ? sources[1] : node.with_sources(sources);
  });
}

}  // namespace tenet
