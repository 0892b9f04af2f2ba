#pragma once

// Gathers and scatters that together move a tile of memory, which a renderer can do with shuffles.

#include "ir/core/traverse.h"

namespace tenet {

/// Loads or stores of one buffer. Lane `l` of the k-th is at `l * stride + k` from lane 0 of the first.
/// There are from 2 to as many as lanes, which are a power of two, and none has a gate.
struct Transpose {
  UOps accesses;
  int64_t stride;
  /// Where they can all be done: the load that is listed first, or the store that is listed last.
  UOp place;
};

/// Of a Stage::Linear program. No access is in two of them.
std::vector<Transpose> find_transposes(UOp linear);

}  // namespace tenet
