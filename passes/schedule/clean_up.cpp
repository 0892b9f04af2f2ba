// Buffers, and axes of buffers, that turn out not to be needed once their nests are simplified.

#include <algorithm>
#include <ranges>

#include "ir/core/build.h"
#include "passes/accesses.h"
#include "passes/fusion/registry.h"
#include "passes/schedule/passes.h"

namespace tenet {
namespace {

/// In units of one load or one simple op.
constexpr double kBufferCost = 2;
constexpr double kDivisionCost = 4;
constexpr double kTranscendentalCost = 15;
/// Bounds how far a chain of cheap values can grow their readers, in streams of memory and in code.
constexpr int kMostInlinedLoads = 3;
constexpr size_t kMostInlinedNodes = 48;

double cost_of(UOp node) {
  const Op op = node.op();
  if (op == Op::Div || op == Op::Sqrt || op == Op::FloorDiv || op == Op::FloorMod || op == Op::TruncDiv ||
      op == Op::TruncMod)
    return kDivisionCost;
  if (has_flag(op, Transcendental) || op == Op::Threefry) return kTranscendentalCost;
  return op == Op::Load || (has_flag(op, Elementwise) && node.dtype() != DType::Index) ? 1 : 0;
}

/// How often each buffer is loaded from. A load in a fold runs once for each step of it.
std::unordered_map<UOp, double> count_loads(const Nests& program) {
  std::unordered_map<UOp, double> loads;
  for (const UOp nest : program.nests) {
    std::unordered_map<UOp, double> trips;
    for (const UOp access : find_all(nest, Op::Load)) trips[access] = trip_count(nest.bound_ranges());
    for (const UOp fold : find_all(nest, Op::Fold)) {
      const double steps = trip_count(fold.free_ranges()) * trip_count(fold.bound_ranges());
      for (const UOp access : find_all(fold, Op::Load)) {
        if (depends_on_any(access, fold.bound_ranges())) trips[access] = std::max(trips[access], steps);
      }
    }
    for (const auto& [access, count] : trips) loads[access[0][0]] += count;
  }
  return loads;
}

Judged judge_recomputing(UOp nest, double loads, bool varies) {
  const UOps nodes = toposort(stored_value(nest));
  const auto own_loads = std::ranges::count(nodes, Op::Load, &UOp::op);
  if (own_loads > 0 && !varies) return {false, "it is computed once, at compile time"};
  if (own_loads > kMostInlinedLoads || nodes.size() > kMostInlinedNodes)
    return {false, "it would make its readers too large"};
  double cost = 0;
  for (const UOp node : nodes) cost += cost_of(node);
  const auto size = static_cast<double>(element_count(written_buffer(nest).shape()));
  if (loads * cost > size * (cost + kBufferCost) + loads)
    return {false, "that would cost more than its buffer"};
  return {true, "that costs less than its buffer"};
}

void remove_unread(Nests& program) {
  NodeSet wanted(program.results.begin(), program.results.end());
  for (const UOp nest : std::views::reverse(program.nests)) {
    if (!wanted.contains(written_buffer(nest))) continue;
    for (const UOp buffer : buffers_read(nest)) wanted.insert(buffer);
  }
  std::erase_if(program.nests, [&](UOp nest) { return !wanted.contains(written_buffer(nest)); });
}

}  // namespace

Relocations drop_dead_axes(Nests& program, FreshIds& ids, PassContext& /*context*/) {
  const NodeSet intermediates = intermediate_buffers(program);
  Relocations relocations;
  for (UOp& nest : program.nests) {
    nest = relocated(nest, relocations);
    const UOp buffer = written_buffer(nest);
    if (!intermediates.contains(buffer)) continue;
    Ints kept;
    UOps indices;
    for (const int64_t axis : all_axes(buffer)) {
      const UOp index = stored_indices(nest)[axis];
      if (index.op() == Op::Range && !stored_value(nest).depends_on(index)) continue;
      kept.push_back(axis);
      indices.push_back(index);
    }
    if (kept.size() == buffer.shape().size()) continue;
    const Relocation& smaller = relocations[buffer] = relocation_of(buffer, kept, ids);
    nest = defining_nest(smaller.buffer, indices, stored_value(nest));
  }
  return relocations;
}

Relocations remove_cheap_buffers(Nests& program, FreshIds& /*ids*/, PassContext& context) {
  remove_unread(program);
  const NodeSet intermediates = intermediate_buffers(program);
  const NodeSet varying = varying_buffers(program);
  const std::unordered_map<UOp, double> loads = count_loads(program);
  NodeMap removed;
  for (UOp& nest : program.nests) {
    if (!removed.empty()) nest = with_producers_inside(nest, removed);
    const UOp buffer = written_buffer(nest);
    if (!intermediates.contains(buffer) || !find_all(nest, Op::Fold).empty()) continue;
    const Judged judged = judge_recomputing(nest, loads.at(buffer), varying.contains(buffer));
    if (decide_fusion(Fusion::Recompute, nest, {}, judged, context)) removed[buffer] = nest;
  }
  remove_unread(program);
  return {};
}

}  // namespace tenet
