#include "passes/kernel.h"

#include <algorithm>
#include <utility>

#include "ir/arithmetic.h"
#include "ir/build.h"
#include "ir/symbolic.h"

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
  UOps ranges;
  std::ranges::copy_if(nodes, std::back_inserter(ranges), [](UOp node) { return node.op() == Op::Range; });
  return ranges;
}

UOps with_role(std::span<const UOp> ranges, Role role) {
  UOps chosen;
  std::ranges::copy_if(ranges, std::back_inserter(chosen), [&](UOp range) { return range.role() == role; });
  return chosen;
}

UOps without_role(std::span<const UOp> ranges, Role role) {
  UOps rest;
  std::ranges::copy_if(ranges, std::back_inserter(rest), [&](UOp range) { return range.role() != role; });
  return rest;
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

UOp flat_offset(Graph& graph, std::span<const UOp> indices, const Shape& shape) {
  const Ints strides = row_major_strides(shape);
  UOp offset;
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    const UOp term = indices[axis] * strides[axis];
    offset = offset ? offset + term : term;
  }
  return offset ? offset : graph.index(0);
}

UOp flat_offset(UOp index) {
  return flat_offset(index.graph(), index.sources().subspan(1), index[0].shape());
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

UOps calls_of(UOp kernel_graph) {
  UOps nodes =
      toposort(kernel_graph, [&](UOp node) { return node == kernel_graph || node.op() != Op::Sink; });
  std::erase_if(nodes, [](UOp node) { return node.op() != Op::Call; });
  return nodes;
}

UOp call_kernel(std::span<const UOp> effects, UOp written, const std::function<UOp(UOp)>& state_of) {
  Graph& graph = written.graph();
  UOps call(1);
  const auto pass = [&](UOp buffer) {
    call.push_back(state_of(buffer));
    const BufferArg slot{Space::Argument, std::ssize(call) - 2, buffer.dtype(), buffer.shape(),
                         type_of(buffer).sizes};
    return graph.make(Op::Buffer, {}, slot);
  };
  const UOp result = pass(written);

  FreshIds ids(graph);
  call[0] = transform(graph.make(Op::Sink, effects, Names{}), [&](UOp node, std::span<const UOp> sources) {
    if (node == written) return result;
    if (node.op() == Op::Range) return ids.range(node.extent(), node.role());
    if (in_space(node, Space::Local)) return ids.buffer(Space::Local, type_of(node));
    const bool outside = node.op() == Op::Buffer || node.op() == Op::Param || node.op() == Op::Data;
    return outside ? pass(node) : node.with_sources(sources);
  });
  return graph.make(Op::After, {call[1], graph.make(Op::Call, call)});
}

NodeSet constant_buffers(UOp kernel_graph) {
  NodeSet constant;
  UOps varying;
  for (const UOp result : kernel_graph.sources()) varying.push_back(storage_of(result));
  // A buffer that varies makes these vary too.
  std::unordered_map<UOp, UOps> followers;
  // What was computed from each buffer since it was last written.
  std::unordered_map<UOp, UOps> readers;
  std::unordered_map<UOp, bool> is_sized;
  for (const UOp call : calls_of(kernel_graph)) {
    const UOp written = storage_of(call[1]);
    constant.insert(written);
    const auto [sized, is_new] = is_sized.try_emplace(call[0]);
    if (is_new) sized->second = !size_variables(call[0]).empty();
    if (sized->second || written.op() == Op::Param) varying.push_back(written);
    // A state that is overwritten has to be made again whenever its readers run.
    for (const UOp reader : std::exchange(readers[written], {})) followers[reader].push_back(written);
    for (const UOp state : call.sources().subspan(2)) {
      const UOp read = storage_of(state);
      if (read.op() == Op::Param) varying.push_back(written);
      followers[read].push_back(written);
      readers[read].push_back(written);
    }
  }
  while (!varying.empty()) {
    const UOp buffer = varying.back();
    varying.pop_back();
    if (constant.erase(buffer) != 0) std::ranges::copy(followers[buffer], std::back_inserter(varying));
  }
  return constant;
}

}  // namespace tenet
