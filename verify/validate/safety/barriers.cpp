#include "verify/validate/safety/barriers.h"

#include <algorithm>

#include "passes/codegen/linear.h"

namespace tenet::safety {
namespace {

/// Beyond this, the trips and the commits along a way are no longer counted.
constexpr int64_t kMostCounted = 16;

bool synchronises(UOp node) {
  return node.op() == Op::Barrier || node.op() == Op::Commit || node.op() == Op::Wait;
}
bool opens(UOp node) { return node.op() == Op::Range || node.op() == Op::If; }
bool closes(UOp node) { return node.op() == Op::End || node.op() == Op::EndIf; }

}  // namespace

Barriers::Barriers(UOp linear) : nodes_(linear.sources()), next_control_(nodes_.size() + 1, nodes_.size()) {
  const NodeMap shortened = shortened_loops(linear);
  std::vector<size_t> open;
  for (size_t at = 0; at < nodes_.size(); ++at) {
    if (opens(nodes_[at])) open.push_back(at);
    if (!closes(nodes_[at])) continue;
    const size_t start = open.back();
    open.pop_back();
    partners_[start] = at;
    partners_[at] = start;
    if (nodes_[at].op() == Op::End && std::ranges::any_of(nodes_.subspan(start, at - start), synchronises))
      synchronising_.insert(start);
    if (shortened.contains(nodes_[start])) stops_[partners_.at(at - 1)] = at;
  }
  for (size_t at = nodes_.size(); at-- > 0;) {
    const UOp node = nodes_[at];
    next_control_[at] = opens(node) || closes(node) || synchronises(node) ? at : next_control_[at + 1];
  }
}

std::set<Overlap> Barriers::overlaps(size_t access, size_t later) {
  const State start = start_at(access);
  const auto [entry, is_new] = reached_.try_emplace(start);
  std::set<State>& reached = entry->second;
  for (std::vector<State> pending = is_new ? successors(start) : std::vector<State>(); !pending.empty();) {
    const State state = pending.back();
    pending.pop_back();
    if (reached.insert(state).second) std::ranges::copy(successors(state), std::back_inserter(pending));
  }
  std::set<Overlap> found;
  if (access <= later && later < start.position) found.insert(start.overlap);
  for (const State& state : reached) {
    if (state.position == next_control_[later]) found.insert(state.overlap);
  }
  return found;
}

UOps Barriers::synchronising_loops() const {
  UOps loops;
  for (const size_t position : synchronising_) loops.push_back(nodes_[position]);
  return loops;
}

Barriers::State Barriers::start_at(size_t position) const {
  State state{next_control_[position], {.is_under_way = nodes_[position].op() == Op::AsyncStore}};
  for (const size_t loop : synchronising_) {
    if (loop < position && position < partners_.at(loop)) state.overlap.trips[loop] = {true, 0};
  }
  return state;
}

std::vector<Barriers::State> Barriers::successors(State state) const {
  const size_t at = state.position;
  if (at == nodes_.size()) return {};
  const UOp node = nodes_[at];
  if (node.op() == Op::End) return after_end(state);
  State skipped = state;
  state.position = next_control_[at + 1];
  switch (node.op()) {
    case Op::Barrier: return state.overlap.is_under_way ? std::vector{state} : std::vector<State>();
    case Op::Commit: state.commits = std::min(state.commits + 1, kMostCounted); return {state};
    case Op::Wait: state.overlap.is_under_way &= state.commits <= node.arg_as<Ints>()[1]; return {state};
    case Op::Range:
      skipped.position = next_control_[partners_.at(at) + 1];
      if (synchronising_.contains(at)) state.overlap.trips[at] = {false, 0};
      return {node.extent() == 0 ? skipped : state};
    case Op::If: {
      const size_t end = stops_.contains(at) ? stops_.at(at) : partners_.at(at);
      skipped.position = next_control_[end + 1];
      skipped.overlap.trips.erase(partners_.at(end));
      return {state, skipped};
    }
    default: return {state};
  }
}

std::vector<Barriers::State> Barriers::after_end(State state) const {
  const size_t loop = partners_.at(state.position);
  State again = state;
  again.position = next_control_[loop + 1];
  state.position = next_control_[state.position + 1];
  state.overlap.trips.erase(loop);
  if (nodes_[loop].extent() < 2) return {state};
  if (!synchronising_.contains(loop)) return {state, again};
  std::optional<int64_t>& count = again.overlap.trips.at(loop).count;
  if (count && *count + 1 == nodes_[loop].extent()) return {state};
  count = count && *count < kMostCounted ? std::optional(*count + 1) : std::nullopt;
  return {state, again};
}

}  // namespace tenet::safety
