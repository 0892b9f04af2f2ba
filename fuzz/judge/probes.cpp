#include "fuzz/judge/probes.h"

#include <algorithm>

#include "backends/driver/pipeline.h"
#include "ir/core/build.h"
#include "ir/core/calls.h"
#include "ir/core/symbolic.h"
#include "ir/program/checks.h"
#include "passes/kernel_graph.h"

namespace tenet::fuzz {
namespace {

/// Gives the probe a result for each place, unless it has one.
Probe probe_with(UOp sink, const std::vector<std::pair<UOp, Relocation>>& places) {
  Probe probe;
  std::unordered_map<UOp, size_t> positions;
  for (size_t i = 0; i < sink.sources().size(); ++i) positions.emplace(sink[i], i);
  UOps extras;
  for (const auto& [tensor, place] : places) {
    const auto [entry, is_new] = positions.emplace(place.buffer, sink.sources().size() + extras.size());
    if (is_new) extras.push_back(place.buffer);
    probe.taps.emplace(tensor, Tap{entry->second, place.axes});
  }
  probe.sink = with_extra_results(sink, extras);
  return probe;
}

}  // namespace

std::vector<bool> Probe::results_behind(size_t result) const {
  const UOps nodes = nodes_outside_callees(sink.sources().subspan(result, 1));
  const NodeSet behind(nodes.begin(), nodes.end());
  std::vector<bool> found;
  for (const UOp each : sink.sources()) found.push_back(behind.contains(each));
  return found;
}

Probe probe_of_kernels(UOp sink, const CompileOptions& options) {
  const KernelizeMap map = Pipeline(sink, options).kernelized();
  // A result does not count as a constant, and its readers would then be given other loops.
  const NodeSet constants = constant_buffers(map.kernel_graph);
  NodeMap last_writer;
  for (const UOp call : calls_of(map.kernel_graph)) last_writer[storage_of(call[1])] = call;
  std::vector<std::pair<UOp, Relocation>> places;
  for (const UOp tensor : toposort(sink.sources())) {
    const auto found = map.places.find(tensor);
    if (found == map.places.end() || tensor.sources().empty()) continue;
    const UOp state = found->second.buffer;
    if (state.op() == Op::After && state[1] == last_writer[storage_of(state)] &&
        !constants.contains(storage_of(state)))
      places.emplace_back(*found);
  }
  return probe_with(map.kernel_graph, places);
}

Probe probe_of_reductions(UOp sink) {
  std::vector<std::pair<UOp, Relocation>> places;
  for (const UOp reduce : find_all(sink, Op::Reduce)) {
    if (!is_associative(combiner(reduce.arg_as<ReduceArg>().kind), reduce.dtype()))
      places.emplace_back(reduce, Relocation{reduce, all_axes(reduce)});
  }
  return probe_with(sink, places);
}

UOp tapped_tensor(UOp tensor, const Tap& tap, UOp held) {
  if (tap.axes == all_axes(tensor)) return held;
  Ints order = all_axes(held);
  std::ranges::sort(order, {}, [&](int64_t axis) { return tap.axes[axis]; });
  Sizes sizes(tensor.shape().size(), 1);
  for (const int64_t axis : tap.axes) sizes[axis] = tensor.sizes()[axis];
  return broadcast_to_sizes(moved(Op::Reshape, permute(held, order), {sizes}), tensor.sizes());
}

}  // namespace tenet::fuzz
