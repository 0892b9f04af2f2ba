#pragma once

// The mechanics of the action `prefetch`.

#include "passes/context.h"

namespace tenet {

/// Neighbouring elements of a buffer in memory, which one trip of a loop accesses.
struct Block {
  UOp buffer;
  UOp first;  ///< an offset, in the loops around that one
  int64_t elements;

  int64_t bytes() const { return elements * byte_size(buffer.dtype()); }
};

/// The larger blocks that the next trip of `range`, which `binder` closes, will access.
std::vector<Block> upcoming_blocks(UOp binder, UOp range, PassContext& context);

/// The binder, fetching a part of each block on each trip of `pace`. Those loops are its own or around it.
/// A block is left out if a part would be many cache lines.
UOp with_prefetches(UOp binder, std::span<const Block> blocks, const UOps& pace);

}  // namespace tenet
