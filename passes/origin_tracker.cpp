#include "passes/origin_tracker.h"

#include <algorithm>
#include <ranges>

#include "ir/core/calls.h"
#include "ir/core/places.h"
#include "ir/core/typing.h"
#include "ir/named/definition.h"
#include "ir/ops/elementwise.h"
#include "passes/kernel_graph.h"
#include "passes/schedule/nest_edits.h"

namespace tenet {
namespace {

/// A stored value or a broadcast number, which takes no work, and which many nodes may share.
bool is_given(UOp tensor) { return tensor.sources().empty() || ops::uniform_value(tensor); }

/// For each buffer that the program writes, those that its nests read.
std::unordered_map<UOp, UOps> reads_by_buffer(const Nests& program) {
  std::unordered_map<UOp, UOps> reads;
  for (const UOp nest : program.nests)
    std::ranges::copy(buffers_read(nest), std::back_inserter(reads[written_buffer(nest)]));
  return reads;
}

}  // namespace

OriginTracker::Work OriginTracker::work_of(UOp tensor) {
  if (tensor.op() == Op::Reduce || (tensor.op() == Op::Named && named_op(op_name(tensor))->reduces()))
    return Work::Reduces;
  return is_movement(tensor) ? Work::Moves : Work::Computes;
}

/// The nodes whose results are among `tensors`, each with the heaviest work that it adds to the program.
OriginTracker::ByNode OriginTracker::results_in(std::span<const UOp> tensors) const {
  const NodeSet wanted(tensors.begin(), tensors.end());
  ByNode results;
  NodeSet seen;
  for (size_t i = 0; i < origins_.size(); ++i) {
    if (!wanted.contains(origins_[i].tensor)) continue;
    Work heaviest = Work::Moves;
    const auto is_own = [&](UOp node) { return !is_given(node) && seen.insert(node).second; };
    for (const UOp tensor : toposort(origins_[i].tensor, is_own))
      heaviest = std::min(heaviest, work_of(tensor));
    results[origins_[i].tensor].emplace(heaviest, i);
  }
  return results;
}

/// By the tensors that now stand for them. A result that a rule has merged into its user counts there.
OriginTracker::ByNode OriginTracker::surviving_results(UOp sink, const Relocations& successors) const {
  const UOps tensors = nodes_outside_callees(sink.sources());
  const ByNode results = results_in(tensors);
  const auto survives = [&](UOp node) { return results.contains(node) && successors.contains(node); };
  ByNode surviving;
  for (const UOp result : tensors) {
    if (!survives(result)) continue;
    const auto is_own = [&](UOp node) { return !is_given(node) && (node == result || !survives(node)); };
    for (const UOp node : toposort(result, is_own)) {
      if (const auto found = results.find(node); found != results.end())
        surviving[successors.at(result).buffer].insert(found->second.begin(), found->second.end());
    }
  }
  return surviving;
}

void OriginTracker::tensors_rewritten(UOp sink, const Relocations& successors) {
  of_tensor_.clear();
  if (origins_.empty()) return;
  const ByNode surviving = surviving_results(sink, successors);
  std::set<std::pair<size_t, UOp>> in_order;
  for (const auto& [tensor, shares] : surviving)
    in_order.emplace(std::ranges::min(std::views::values(shares)), tensor);
  for (const UOp result : std::views::values(in_order)) {
    const auto is_own = [&](UOp node) {
      return !of_tensor_.contains(node) && !is_given(node) && (node == result || !surviving.contains(node));
    };
    for (const UOp tensor : toposort(result, is_own)) of_tensor_.emplace(tensor, surviving.at(result));
  }
}

void OriginTracker::ranges_applied(UOp /*sink*/, const NodeMap& buffer_of, const Nests& /*program*/) {
  of_buffer_.clear();
  for (const auto& entry : buffer_of) {
    const auto is_inside = [&](UOp node) { return node == entry.first || !buffer_of.contains(node); };
    Shares& shares = of_buffer_[entry.second];
    for (const UOp tensor : toposort(entry.first, is_inside)) add_shares(shares, tensor);
  }
}

void OriginTracker::nests_changed(std::string_view /*pass*/, const Nests& before, const Nests& after,
                                  const Relocations& relocations) {
  const auto relocated = [&](UOp buffer) {
    const auto found = relocations.find(buffer);
    return found == relocations.end() ? buffer : found->second.buffer;
  };
  const std::unordered_map<UOp, UOps> reads = reads_by_buffer(after);
  // A buffer that has gone is computed in its readers.
  ByNode kept;
  for (const UOp nest : before.nests) {
    Shares& shares = of_buffer_[written_buffer(nest)];
    for (const UOp source : buffers_read(nest)) {
      const auto found = of_buffer_.find(source);
      if (found != of_buffer_.end() && !reads.contains(relocated(source)))
        shares.insert(found->second.begin(), found->second.end());
    }
    if (const UOp buffer = relocated(written_buffer(nest)); reads.contains(buffer)) kept[buffer] = shares;
  }
  // A new one was taken out of its reader.
  for (const UOp nest : std::views::reverse(after.nests)) {
    const Shares shares = kept[written_buffer(nest)];
    for (const UOp source : reads.at(written_buffer(nest))) {
      if (reads.contains(source)) kept.try_emplace(source, shares);
    }
  }
  of_buffer_ = std::move(kept);
}

void OriginTracker::calls_made(const Nests& program, const NodeMap& state_of, UOp /*kernel_graph*/) {
  of_writes_.clear();
  NodeSet seen;
  for (const UOp nest : program.nests) {
    const UOp buffer = written_buffer(nest);
    UOp state = state_of.at(buffer);
    std::vector<Shares>& writes = of_writes_[storage_of(state)];
    for (; state.op() == Op::After && seen.insert(state).second; state = state[0])
      writes.push_back(of_buffer_[buffer]);
  }
}

std::vector<Origin> OriginTracker::origins_of(UOp node) const {
  if (node.op() == Op::End) {
    const auto found = of_buffer_.find(written_buffer(node));
    return found == of_buffer_.end() ? std::vector<Origin>() : listed(found->second);
  }
  Shares shares;
  add_shares(shares, node);
  return listed(shares);
}

OriginTracker::ByCall OriginTracker::origins_of_calls(UOp kernel_graph) const {
  const UOps calls = calls_of(kernel_graph);
  ByCall origins;
  std::unordered_map<UOp, size_t> writes_so_far;
  ByNode of_readers;
  for (const UOp call : calls) {
    const auto writes = of_writes_.find(storage_of(call[1]));
    if (writes == of_writes_.end()) continue;
    const Shares& shares = writes->second.at(writes_so_far[writes->first]++);
    origins.emplace(call, listed(shares));
    for (const UOp state : call.sources().subspan(2))
      of_readers[storage_of(state)].insert(shares.begin(), shares.end());
  }
  for (const UOp call : calls) {
    if (!origins.contains(call)) origins.emplace(call, listed(of_readers[storage_of(call[1])]));
  }
  return origins;
}

void OriginTracker::add_shares(Shares& shares, UOp tensor) const {
  const auto found = of_tensor_.find(tensor);
  if (found == of_tensor_.end()) return;
  // A view that was merged into a product does not reduce.
  for (const auto& [heaviest, result] : found->second)
    shares.emplace(std::max(heaviest, work_of(tensor)), result);
}

std::vector<Origin> OriginTracker::listed(const Shares& shares) const {
  std::vector<Origin> nodes;
  std::set<Origin> seen;
  for (const size_t result : std::views::values(shares)) {
    if (seen.insert(origins_[result].origin).second) nodes.push_back(origins_[result].origin);
  }
  return nodes;
}

}  // namespace tenet
