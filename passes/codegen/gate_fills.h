#pragma once

#include "passes/context.h"

namespace tenet {

/// Gates the stores of each Stage by the size conditions under which their elements are wanted, so that its
/// loops can be shortened like any others. What is then left unwritten is read only into values that a gate
/// or a `where` discards.
UOp gate_fills(UOp kernel, PassContext& context);

/// For each Stage that uses no loop, sizes beyond which none of its elements is wanted. They may be symbolic
/// where the Stage's are not.
std::unordered_map<UOp, Sizes> wanted_sizes_of_whole_stages(UOp kernel);

}  // namespace tenet
