#pragma once

// Making and reading the calls of a kernel graph.

#include "passes/kernel.h"

namespace tenet {

/// The Calls of a kernel graph, each after those whose results it reads.
UOps calls_of(UOp kernel_graph);

/// Makes a kernel of `effects`, which store to `written` and may load from any other buffers, and gives
/// `written` as it is After the call. `state_of` gives the argument to pass for each buffer. Ids are
/// renumbered, so that equal computations become one kernel.
UOp call_kernel(std::span<const UOp> effects, UOp written, const std::function<UOp(UOp)>& state_of);

/// The Global buffers, other than results, whose contents depend on no input.
NodeSet constant_buffers(UOp kernel_graph);

}  // namespace tenet
