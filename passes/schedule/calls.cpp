// From loop nests to a kernel graph.

#include <algorithm>

#include "passes/kernel_graph.h"
#include "passes/observer.h"
#include "passes/schedule/passes.h"

namespace tenet {
namespace {

/// For each call that overwrites a state of a buffer, the other calls that read that state.
std::unordered_map<UOp, UOps> readers_before(const UOps& calls) {
  std::unordered_map<UOp, UOps> readers;
  for (const UOp call : calls) {
    for (const UOp state : call.sources().subspan(2)) readers[state].push_back(call);
  }
  std::unordered_map<UOp, UOps> before;
  for (const UOp call : calls) {
    if (const auto found = readers.find(call[1]); found != readers.end()) before[call] = found->second;
  }
  return before;
}

/// `node` over its rebuilt sources. If it is a call, it also waits for `readers`.
UOp rebuild(UOp node, const UOps& readers, const NodeMap& rebuilt) {
  if (node.op() == Op::After) return node.with_sources(UOps{rebuilt.at(node[1])[1], rebuilt.at(node[1])});
  UOps sources;
  for (const UOp source : node.sources())
    sources.push_back(source.op() == Op::Sink ? source : rebuilt.at(source));
  if (!readers.empty()) {
    UOps edges{sources[1]};
    for (const UOp reader : readers) edges.push_back(rebuilt.at(reader));
    sources[1] = node.graph().make(Op::After, edges);
  }
  return node.with_sources(sources);
}

}  // namespace

UOp make_calls(Graph& graph, const Nests& program, NodeMap& state_of) {
  const auto current = [&](UOp buffer) {
    const auto found = state_of.find(buffer);
    return found == state_of.end() ? buffer : found->second;
  };
  for (UOp nest : program.nests) {
    const UOp buffer = written_buffer(nest);
    const auto old = program.takes_over.find(buffer);
    if (old != program.takes_over.end() && !state_of.contains(buffer)) {
      const UOp inherited = current(old->second);
      state_of[buffer] = inherited;
      if (copied_buffer(nest) == old->second) continue;
      nest = substitute(nest, {{old->second, buffer}});
    }
    const UOp written = call_kernel({&nest, 1}, buffer, current);
    state_of[buffer] = written;
  }
  UOps results;
  std::ranges::transform(program.results, std::back_inserter(results), current);
  return graph.make(Op::Sink, results, program.names);
}

void split_into_calls(Schedule& schedule, PassContext& context) {
  NodeMap state_of;
  schedule.kernel_graph = make_calls(schedule.tensors.graph(), schedule.program.value(), state_of);
  context.notify(&Observer::calls_made, schedule.program.value(), state_of, schedule.kernel_graph);
  follow(schedule, state_of);
}

void order_writes(Schedule& schedule, PassContext& context) {
  std::unordered_map<UOp, UOps> waits_for = readers_before(calls_of(schedule.kernel_graph));
  // Each node is rebuilt after its sources, and after the calls that it must wait for.
  std::vector<std::pair<UOp, bool>> stack{{schedule.kernel_graph, false}};
  NodeSet open;
  NodeMap rebuilt;
  while (!stack.empty()) {
    const auto [node, is_ready] = stack.back();
    stack.pop_back();
    if (is_ready) {
      rebuilt[node] = rebuild(node, waits_for[node], rebuilt);
    } else if (!rebuilt.contains(node)) {
      if (!open.insert(node).second) fail<InternalError>("a buffer is overwritten while it is still needed");
      stack.emplace_back(node, true);
      for (const UOp source : node.sources().subspan(node.op() == Op::Call ? 1 : 0))
        stack.emplace_back(source, false);
      for (const UOp reader : waits_for[node]) stack.emplace_back(reader, false);
    }
  }
  const UOp ordered = rebuilt.at(schedule.kernel_graph);
  context.notify(&Observer::writes_ordered, schedule.kernel_graph, ordered);
  schedule.kernel_graph = ordered;
  follow(schedule, rebuilt);
}

}  // namespace tenet
