#include "passes/kernel_graph.h"

#include <algorithm>
#include <utility>

#include "ir/core/symbolic.h"

namespace tenet {

UOps calls_of(UOp kernel_graph) {
  const auto is_outside_kernels = [&](UOp node) { return node == kernel_graph || node.op() != Op::Sink; };
  return nodes_where(toposort(kernel_graph, is_outside_kernels),
                     [](UOp node) { return node.op() == Op::Call; });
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
