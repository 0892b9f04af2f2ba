#pragma once

#include <functional>

#include "ir/core/typing.h"

namespace tenet {

/// What `roots` reach, sources first, without the bodies of the functions and kernels that they call.
UOps nodes_outside_callees(std::span<const UOp> roots);

/// Whether the node is a result of a Call of a tensor function, of a loop or of a Branch.
bool is_function_call(UOp node);
/// The functions or the kernel that a node calls, if any. They are its first sources.
std::span<const UOp> callees_of(UOp node);
/// What a function or kernel is given in each position.
std::vector<TensorType> argument_types(UOp call);

/// These are of a node that `is_function_call`. The results of one call have one key.
size_t result_position(UOp call);
UOps all_results(UOp call);
using CallKey = std::pair<UOps, Ints>;
CallKey key_of_call(UOp call);

/// The results of a function on these arguments. The functions that it calls stay as they are. The sizes that
/// it computes get names of their own.
UOps applied(UOp function, std::span<const UOp> arguments);

/// A Stage::Tensor program with the body of each function in place of its Calls. Loops and branches stay. The
/// scheduler has its own, so that what checks it shares no code with it.
UOp with_only_control_left(UOp sink);

/// The same, with the loops and branches that are `chosen`, or else all, written out (ir/ops/control.h).
UOp with_functions_inlined(UOp sink, const std::function<bool(UOp call)>& chosen = nullptr);

/// The same, with the definition of each named op in place of its calls too.
UOp with_calls_inlined(UOp sink);
UOp with_named_ops_inlined(UOp root);

/// The same values, with each Shard, Copy and Detach replaced by its source.
UOp without_annotations(UOp root);

}  // namespace tenet
