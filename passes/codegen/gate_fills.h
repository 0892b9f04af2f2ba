#pragma once

#include "passes/context.h"

namespace tenet {

/// Gates the stores of each Stage by the size conditions under which their elements are wanted, so that its
/// loops can be shortened like any others. What is then left unwritten is read only into values that a gate
/// or a `where` discards.
UOp gate_fills(UOp kernel, PassContext& context);

/// The same for the Stages that use no loop, which are about to get kernels of their own. Their axes become
/// symbolic, and end where the conditions do.
UOp shorten_whole_stages(UOp kernel);

}  // namespace tenet
