#pragma once

#include "ir/core/typing.h"

namespace tenet {

/// What `roots` reach, sources first, without the bodies of the functions and kernels that they call.
UOps nodes_outside_callees(std::span<const UOp> roots);

/// Whether the node is a result of a Call of a tensor function, or of a Scan.
bool is_function_call(UOp node);
/// Of such a node.
size_t result_position(UOp call);
/// What the function or kernel is given in each position.
std::vector<TensorType> argument_types(UOp call);
/// The results of one call have one key.
using CallKey = std::pair<UOps, Ints>;
CallKey key_of_call(UOp call);

/// The results of a function on these arguments. The functions that it calls stay as they are.
UOps applied(UOp function, std::span<const UOp> arguments);

/// A Stage::Tensor program with the body of each function in place of its calls, and each Scan unrolled.
/// Throws InputError if one has a symbolic number of steps. The scheduler has its own, so that what checks it
/// shares no code with it.
UOp with_functions_inlined(UOp sink);

/// The same, but each Scan stays.
UOp with_only_loops_left(UOp sink);

/// The same, with the definition of each named op in place of its calls too.
UOp with_calls_inlined(UOp sink);

/// The same values, with each Shard, Copy and Detach replaced by its source.
UOp without_annotations(UOp root);

}  // namespace tenet
