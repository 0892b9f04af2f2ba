#include "passes/schedule/nest_edits.h"

#include <algorithm>

#include "ir/core/build.h"
#include "ir/core/symbolic.h"

namespace tenet {

NodeSet intermediate_buffers(const Nests& program) {
  NodeSet buffers;
  UOps fixed = program.results;
  for (const UOp nest : program.nests) {
    if (!buffers.insert(written_buffer(nest)).second) fixed.push_back(written_buffer(nest));
  }
  for (const UOp buffer : fixed) buffers.erase(buffer);
  return buffers;
}

NodeSet varying_buffers(const Nests& program) {
  NodeSet varying;
  const auto varies = [&](UOp buffer) { return buffer.op() == Op::Param || varying.contains(buffer); };
  for (const UOp nest : program.nests) {
    if (std::ranges::any_of(buffers_read(nest), varies)) varying.insert(written_buffer(nest));
  }
  return varying;
}

UOps buffers_read(UOp root) {
  UOps buffers;
  NodeSet seen;
  for (const UOp access : find_all(root, Op::Load)) {
    const UOp buffer = access[0][0];
    if (buffer.op() != Op::Stage && seen.insert(buffer).second) buffers.push_back(buffer);
  }
  return buffers;
}

UOp copied_buffer(UOp nest) {
  const UOp value = stored_value(nest);
  const bool copies = value.op() == Op::Load && value[0][0].op() != Op::Stage &&
                      type_of(value[0][0]) == type_of(written_buffer(nest)) &&
                      std::ranges::equal(value[0].sources().subspan(1), stored_indices(nest));
  return copies ? value[0][0] : UOp();
}

UOp live_gate(Graph& graph, std::span<const UOp> indices, const Sizes& sizes) {
  UOp gate;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis].is_fixed()) continue;
    const UOp live = binary(Op::Lt, indices[axis], size_node(graph, sizes[axis]));
    gate = gate ? gate & live : live;
  }
  return gate ? gate : graph.boolean(true);
}

UOp defining_nest(UOp buffer, std::span<const UOp> indices, UOp value) {
  Graph& graph = buffer.graph();
  const UOp gate = live_gate(graph, indices, buffer.sizes());
  return loop(graph.make(Op::Store, {element(buffer, indices), value, gate}), ranges_among(indices));
}

Extraction extract_value(UOp nest, UOp value, FreshIds& ids) {
  const std::span<const UOp> ranges = value.free_ranges();
  const UOp buffer = ids.buffer(Space::Global, {value.dtype(), extents_of(ranges)});
  const UOps indices = ids.indices(buffer.shape());
  NodeMap own;
  for (size_t axis = 0; axis < ranges.size(); ++axis) own[ranges[axis]] = indices[axis];
  return {defining_nest(buffer, indices, substitute(value, own)),
          substitute(nest, {{value, load(element(buffer, ranges))}})};
}

UOp with_producers_inside(UOp nest, const NodeMap& producers) {
  return transform(nest, [&](UOp node, std::span<const UOp> sources) {
    const auto found = node.op() == Op::Load ? producers.find(node[0][0]) : producers.end();
    if (found == producers.end()) return node.with_sources(sources);
    // Out of range this is not 0, as the load was, but there a pad or a gather discards it.
    const std::span<const UOp> own = stored_indices(found->second);
    NodeMap wanted;
    for (size_t axis = 0; axis < own.size(); ++axis) {
      if (own[axis].op() == Op::Range) wanted[own[axis]] = sources[0][1 + axis];
    }
    return substitute(stored_value(found->second), wanted);
  });
}

Relocation relocation_of(UOp buffer, Ints axes, FreshIds& ids) {
  const Sizes old = buffer.sizes();
  Sizes sizes;
  for (const int64_t axis : axes) sizes.push_back(old[axis]);
  return {ids.buffer(Space::Global, TensorType::of_sizes(buffer.dtype(), sizes)), std::move(axes)};
}

UOp relocated(UOp root, const Relocations& relocations) {
  if (relocations.empty()) return root;
  return transform(root, [&](UOp node, std::span<const UOp> sources) {
    const auto found = node.op() == Op::Index ? relocations.find(node[0]) : relocations.end();
    if (found == relocations.end()) return node.with_sources(sources);
    UOps indices;
    for (const int64_t axis : found->second.axes) indices.push_back(sources[1 + axis]);
    return element(found->second.buffer, indices);
  });
}

}  // namespace tenet
