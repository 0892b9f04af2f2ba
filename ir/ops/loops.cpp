#include "ir/ops/loops.h"

#include <algorithm>
#include <unordered_set>

#include "ir/core/calls.h"
#include "ir/core/scan.h"
#include "ir/core/traverse.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::ops {
namespace {

constexpr size_t kMostUnrolledNodes = 4'000'000;

UOp parameter(Graph& graph, size_t position, const TensorType& type) {
  return graph.make(
      Op::Buffer, {},
      BufferArg{Space::Argument, static_cast<int64_t>(position), type.dtype, type.shape, type.sizes});
}

}  // namespace

UOps scan(const UOps& initial, const UOps& sequences, const ScanStep& step) {
  if (sequences.empty()) fail("a scan needs a sequence");
  Graph& graph = sequences[0].graph();
  NodeMap inner;  // what stands for a node in the function
  // They are inputs and not yet parameters, which could be taken for those of a scan within the step.
  const auto stand_in = [&](const TensorType& type) {
    UOp input;
    for (size_t known = graph.size(), number = known; graph.size() == known; ++number)
      input = make_param(graph, fmt::format("a value within a loop ({})", number), type);
    inner.emplace(input, parameter(graph, inner.size(), type));
    return input;
  };
  UOps carried;
  UOps rows;
  for (const UOp first : initial) carried.push_back(stand_in(type_of(first)));
  for (const UOp sequence : sequences) rows.push_back(stand_in(row_type(sequence)));
  const UOps results = step(carried, rows);

  UOps invariants;
  NodeMap passed;
  const auto within = [&](UOp node) {
    if (const auto found = inner.find(node); found != inner.end()) return found->second;
    if (node.is_const() || node.op() == Op::Sink) return node;
    if (!passed.contains(node)) {
      passed[node] = parameter(graph, carried.size() + rows.size() + invariants.size(), type_of(node));
      invariants.push_back(node);
    }
    return passed.at(node);
  };
  for (const UOp node : nodes_outside_callees(results)) {
    if (std::ranges::none_of(node.sources(), [&](UOp source) { return inner.contains(source); })) continue;
    UOps sources;
    std::ranges::transform(node.sources(), std::back_inserter(sources), within);
    inner.emplace(node, node.with_sources(sources));
  }
  UOps returned;
  Names names;
  for (const UOp result : results) {
    names.push_back(results.size() == 1 ? "step" : fmt::format("step.{}", returned.size()));
    returned.push_back(within(result));
  }
  return make_scan(graph.make(Op::Sink, returned, names), initial, sequences, invariants);
}

UOps unrolled_scan(const UOps& initial, const UOps& sequences, const ScanStep& step) {
  const Size length = size_of(sequences.at(0), 0);
  if (!length.is_fixed())
    fail_unfixed(length, fmt::format("it must write out the {} steps of a loop", length));
  const Graph& graph = sequences[0].graph();
  const size_t most_nodes = graph.size() + kMostUnrolledNodes;
  UOps carried = initial;
  std::vector<UOps> collected;
  // With no rows, a step on a row of zeros gives the types.
  for (int64_t row = 0; row < std::max<int64_t>(length.constant(), 1); ++row) {
    UOps rows;
    for (const UOp all : sequences)
      rows.push_back(pick(length == 0 ? pad(all, widths_on_axis(all, 0, 0, 1)) : all, 0, row));
    const UOps results = step(carried, rows);
    if (length != 0) std::copy_n(results.begin(), carried.size(), carried.begin());
    collected.resize(results.size() - carried.size());
    for (size_t i = 0; i < collected.size(); ++i) collected[i].push_back(results[carried.size() + i]);
    if (graph.size() > most_nodes) fail("the {} steps of a loop are too many to write out", length);
  }
  for (const UOps& rows : collected) carried.push_back(narrow(stack(rows, 0), 0, 0, length));
  return carried;
}

UOp unrolled(UOp scan) {
  const Scan parts(scan);
  const auto step = [&](const UOps& carried, const UOps& rows) {
    return applied(parts.function, concatenated(concatenated(carried, rows), parts.invariants));
  };
  return unrolled_scan({parts.carried.begin(), parts.carried.end()},
                       {parts.sequences.begin(), parts.sequences.end()}, step)[result_position(scan)];
}

}  // namespace tenet::ops
