#pragma once

#include "passes/context.h"

namespace tenet {

/// `root`, computed for all trips of `range` at once. It has Addresses in place of Indexes.
UOp across_lanes(UOp root, UOp range, PassContext& context);

/// The same over two ranges, of which the inner has two trips, and moves fastest. Neighbours in a pair are
/// accessed together.
UOp across_pairs(UOp root, UOp outer, UOp inner, PassContext& context);

/// Replaces every vector loop by vector values. Each lane of a Fold's accumulates by itself, and the lanes
/// are combined at the end.
UOp vectorize(UOp kernel, PassContext& context);

}  // namespace tenet
