#include "passes/codegen/shared_memory.h"

#include <algorithm>

#include "ir/core/build.h"

namespace tenet {

void SharedMemory::lower(const UOps& stages, LinearScope* scope, const Fill& fill) {
  bool was_read = std::ranges::any_of(stages, [&](UOp stage) { return buffers_.contains(stage); });
  for (const LinearScope* outer = scope; outer != builder_.program(); outer = outer->parent)
    was_read |= outer->opener.op() == Op::Range;
  if (was_read) barrier(scope);
  for (const UOp stage : stages) {
    const int64_t copies = threads_.copies_of(stage);
    const auto [entry, is_new] = buffers_.try_emplace(stage);
    if (is_new)
      entry->second =
          builder_.place(ids_.buffer(Space::Shared, {stage.dtype(), {copies * padded_size(stage)}}));
    const UOp buffer = entry->second;
    if (copies > 1) warp_offsets_[buffer] = threads_.numbers().back() * padded_size(stage);
    fill(stage, buffer, {.warps = copies});
  }
  const UOp filled = barrier(scope);
  for (const UOp stage : stages) builder_.remember(stage, builder_.after(buffers_.at(stage), filled), scope);
}

UOp SharedMemory::offset_in(UOp buffer, UOp offset) {
  const auto own = warp_offsets_.find(storage_of(buffer));
  return own == warp_offsets_.end() ? offset : builder_.place_all(own->second + offset);
}

UOp SharedMemory::barrier(LinearScope* scope) {
  return builder_.append(builder_.graph().make(Op::Barrier, {}, barriers_++), scope);
}

}  // namespace tenet
