#pragma once

// Where one element of a kernel's shaped value comes from. Positions count in row-major order.

#include "ir/core/node.h"

namespace tenet::eval {

/// For a view or a Pad of fixed sizes. Gives nothing for padding.
std::optional<int64_t> source_position(UOp node, int64_t position);

/// For a Reduce: its terms, in order.
Ints reduced_positions(UOp reduce, int64_t position);

}  // namespace tenet::eval
