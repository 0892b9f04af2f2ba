#include "passes/schedule/schedule.h"

#include "ir/build.h"
#include "ir/traverse.h"
#include "passes/observer.h"
#include "passes/schedule/passes.h"

namespace tenet {
namespace {

/// A constant tensor that holds one value becomes a broadcast of it, which rules can match.
UOp fold_uniform_data(UOp sink) {
  return transform(sink, [](UOp node, std::span<const UOp> sources) {
    if (node.op() != Op::Data) return node.with_sources(sources);
    const auto& data = node.arg_as<Array>();
    for (int64_t i = 1; i < data.size(); ++i) {
      if (data.at(i) != data.at(0)) return node;
    }
    return data.size() == 0 ? node : broadcast_to(node.graph().constant(data.at(0)), node.shape());
  });
}

UOp split_into_calls(Graph& graph, const Nests& program, PassContext& context) {
  NodeMap states;
  const auto state_of = [&](UOp buffer) { return states.try_emplace(buffer, buffer).first->second; };
  for (const UOp nest : program.nests) {
    const UOp written = call_kernel(UOps{nest}, written_buffer(nest), state_of);
    states[written_buffer(nest)] = written;
  }
  UOps results;
  for (const UOp buffer : program.results) results.push_back(state_of(buffer));
  const UOp sink = graph.make(Op::Sink, results, program.names);
  context.notify(&Observer::calls_made, program, states, sink);
  return sink;
}

}  // namespace

NodeSet intermediate_buffers(const Nests& program) {
  NodeSet buffers;
  UOps fixed = program.results;
  for (const UOp nest : program.nests) {
    if (!buffers.insert(written_buffer(nest)).second) fixed.push_back(written_buffer(nest));
  }
  for (const UOp buffer : fixed) buffers.erase(buffer);
  return buffers;
}

UOp get_kernel_graph(UOp sink, PassContext& context) {
  FreshIds ids(sink.graph());
  sink =
      context.checked("simplify_tensors", context.simplify_tensors(fold_uniform_data(sink)), Stage::Tensor);
  const NodeSet buffered = choose_buffers(sink, context);
  Nests program = apply_ranges(sink, buffered, ids, context);
  Nests before = program;
  const Relocations relocations = choose_layouts(program, ids, context);
  context.notify(&Observer::nests_changed, "choose_layouts", before, program, relocations);
  before = program;
  fuse_rows(program, ids, context);
  context.notify(&Observer::nests_changed, "fuse_rows", before, program, Relocations());
  for (UOp& nest : program.nests) nest = context.simplify(nest);
  return context.checked("get_kernel_graph", split_into_calls(sink.graph(), program, context),
                         Stage::KernelGraph);
}

}  // namespace tenet
