#pragma once

// How much of a vector one instruction of a GPU can move.

#include "ir/core/node.h"

namespace tenet {

/// A power of two, of at most 16 bytes, to which this lane of a Load or Store is known to be aligned.
int64_t access_alignment(UOp access, int64_t lane);

/// How many lanes one instruction can move: they are neighbours, are aligned to their size, and have one
/// gate.
int64_t access_width(UOp access);

/// The same for a store of a Load, as an asynchronous copy. It is 0 if the store cannot be one.
int64_t copy_width(UOp store);

}  // namespace tenet
