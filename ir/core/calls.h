#pragma once

#include "ir/core/node.h"

namespace tenet {

/// What `roots` reach, sources first, without the bodies of the functions and kernels that they call.
UOps nodes_outside_callees(std::span<const UOp> roots);

/// A Stage::Tensor program with the body of each function in place of its calls. The scheduler has its own,
/// so that what checks it shares no code with it.
UOp with_functions_inlined(UOp sink);

/// The same, with the definition of each named op in place of its calls too.
UOp with_calls_inlined(UOp sink);

/// The same values, with each Shard, Copy and Detach replaced by its source.
UOp without_annotations(UOp root);

}  // namespace tenet
