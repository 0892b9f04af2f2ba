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

/// A power of two, of at most 16 bytes, to which the address of this lane of an access is known to be
/// aligned.
int64_t access_alignment(UOp access, int64_t lane);

/// How many lanes one instruction can move: they are neighbours, are aligned to their size, and have one
/// gate.
int64_t access_width(UOp access);

}  // namespace tenet::cuda
