#pragma once

// What a kernel's loads and stores can go through.

#include "ir/core/node.h"

namespace tenet {

inline bool is_movement(UOp node) { return has_flag(node.op(), View) || node.op() == Op::Pad; }

/// Whether the node names elements of memory: it is a buffer, an Index, or a view or Pad of a place.
bool is_place(UOp node);

/// The first buffer beneath a place or an Address. It may be a Stage.
UOp buffer_beneath(UOp place);

}  // namespace tenet
