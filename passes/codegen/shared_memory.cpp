#include "passes/codegen/shared_memory.h"

#include <algorithm>

#include "ir/core/build.h"

namespace tenet {
namespace {

UOp slot_of(UOp trip, int64_t slots) { return binary(Op::TruncMod, trip, constant_like(trip, slots)); }

/// The unrolled steps of a fold then share one address, with a displacement each, and so can share a load.
UOp with_constant_last(UOp offset) {
  UOp moving;
  Wide constant = 0;
  for (UOps pending{offset}; !pending.empty();) {
    const UOp term = pending.back();
    pending.pop_back();
    if (term.facts().is_point() && term.shape().empty()) {
      constant += term.facts().lo;
    } else if (term.op() == Op::Add) {
      pending.insert(pending.end(), {term[1], term[0]});
    } else {
      moving = moving ? moving + term : term;
    }
  }
  return moving && constant != 0 ? moving + constant_like(offset, constant) : offset;
}

/// Whether no thread can have read shared memory since a barrier of this scope.
bool is_just_after_barrier(const LinearScope& scope) {
  const auto last = std::find_if(scope.instructions.rbegin(), scope.instructions.rend(), [](UOp node) {
    const Op op = node.op();
    return op == Op::Barrier || op == Op::End || op == Op::EndIf || op == Op::Fragment ||
           (op == Op::Load && in_space(storage_of(node[0][0]), Space::Shared));
  });
  return last != scope.instructions.rend() && last->op() == Op::Barrier;
}

}  // namespace

void SharedMemory::lower(const UOps& stages, LinearScope* scope) {
  // Later actions may have changed the loop that the slots were meant for.
  const auto can_run_ahead = [&](UOp stage) {
    return slots_of(stage) > 1 && scope->range && scope->range.extent() >= slots_of(stage) &&
           can_fill_early(stage, scope->range);
  };
  std::ranges::all_of(stages, can_run_ahead) ? fill_ahead(stages, scope) : fill_in_place(stages, scope);
}

void SharedMemory::prepare(const UOps& stages, LinearScope* scope) {
  bool was_read = std::ranges::any_of(stages, [&](UOp stage) { return buffers_.contains(stage); });
  for (const LinearScope* outer = scope; outer != builder_.program(); outer = outer->parent)
    was_read |= outer->opener.op() == Op::Range;
  if (was_read && !is_just_after_barrier(*scope)) barrier(scope);
  for (const UOp stage : stages) {
    if (buffers_.contains(stage)) continue;
    const UOp buffer = buffers_[stage] =
        builder_.place(ids_.buffer(Space::Shared, {stage.dtype(), {slots_of(stage) * slot_size(stage)}}));
    if (threads_.copies_of(stage) > 1) warp_offsets_[buffer] = threads_.numbers().back() * padded_size(stage);
  }
}

void SharedMemory::fill_in_place(const UOps& stages, LinearScope* scope) {
  prepare(stages, scope);
  for (const UOp stage : stages) {
    pipelined_.erase(buffers_.at(stage));
    fill_(substitute(stage[1], {{stage[0], buffers_.at(stage)}}), scope,
          {.warps = threads_.copies_of(stage)});
  }
  const UOp filled = barrier(scope);
  for (const UOp stage : stages) builder_.remember(stage, builder_.after(buffers_.at(stage), filled), scope);
}

void SharedMemory::fill_ahead(const UOps& stages, LinearScope* scope) {
  Graph& graph = builder_.graph();
  const UOp range = scope->range;
  const int64_t slots = slots_of(stages[0]);
  LinearScope* const before = scope->loop->parent;
  prepare(stages, before);
  for (int64_t trip = 0; trip + 1 < slots; ++trip)
    fill_slot(stages, range, graph.index(trip), graph.index(trip), graph.boolean(true), before);

  builder_.append(wait(slots - 2), scope);
  const UOp filled = barrier(scope);
  // The last trips store nothing. Their loads repeat those of the last filling, and so stay in bounds.
  const UOp next = range + (slots - 1);
  fill_slot(stages, range, binary(Op::Min, next, graph.index(range.extent() - 1)), slot_of(next, slots),
            less(next, range.extent()), scope);
  // A symbolic size may stop the loop while copies are under way.
  scope->loop->epilogue.push_back(wait(0));
  for (const UOp stage : stages) {
    const UOp ready = builder_.after(buffers_.at(stage), filled);
    slot_offsets_[ready] = slot_of(builder_.lowered(range), slots) * slot_size(stage);
    builder_.remember(stage, ready, scope);
  }
}

void SharedMemory::fill_slot(const UOps& stages, UOp range, UOp trip, UOp slot, UOp gate,
                             LinearScope* scope) {
  for (const UOp stage : stages) {
    const UOp buffer = buffers_.at(stage);
    pipelined_.insert(buffer);
    const auto into_slot = [&](UOp node, std::span<const UOp> sources) {
      if (node.op() != Op::Store) return node.with_sources(sources);
      const UOp address = node[0].with_sources(UOps{buffer, slot * slot_size(stage) + node[0][1]});
      return node.with_sources(UOps{address, node[1], node[2].facts().is_true() ? gate : node[2] & gate});
    };
    const auto is_effect = [](UOp node) { return node.dtype() == DType::Void; };
    fill_(transform(substitute(stage[1], {{range, trip}}), into_slot, is_effect), scope,
          {.warps = threads_.copies_of(stage)});
  }
  builder_.append(builder_.graph().make(Op::Commit, {}, next_id_++), scope);
}

UOp SharedMemory::offset_in(UOp buffer, UOp offset) {
  if (const auto own = warp_offsets_.find(storage_of(buffer)); own != warp_offsets_.end())
    offset = own->second + offset;
  if (const auto own = slot_offsets_.find(buffer); own != slot_offsets_.end()) offset = own->second + offset;
  return builder_.place_all(in_space(storage_of(buffer), Space::Shared) ? with_constant_last(offset)
                                                                        : offset);
}

UOp SharedMemory::barrier(LinearScope* scope) {
  return builder_.append(builder_.graph().make(Op::Barrier, {}, next_id_++), scope);
}

}  // namespace tenet
