#pragma once

// What the two renderers for GPUs agree on, with each other and with the runtime.
//
// A kernel's parameters are the number of its first task, the value of each of its variables, and a pointer
// for each argument up to the last that it uses. All take 64 bits. A group is a task; along x are the lanes
// of its warps, and along y the warps.

#include "ir/core/node.h"

namespace tenet::cuda {

/// By position. One that the program does not use is null.
UOps arguments_of(UOp linear);

/// One lane of an Address: a lane of an offset, and a constant number of elements from there. A GPU's
/// compiler merges neighbouring accesses only if it is given them so.
struct LaneAddress {
  UOp offset;
  int64_t lane;
  int64_t displacement;
};

LaneAddress lane_address(UOp address, int64_t lane);

}  // namespace tenet::cuda
