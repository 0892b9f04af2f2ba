#pragma once

#include "passes/context.h"

namespace tenet {

/// Resolves every op, type and call of a Stage::KernelGraph program against the target. An op that the
/// target decomposes must lower, by the rules that are enabled, to ops that it has. Throws one InputError
/// that lists all that it refuses.
void link(UOp kernel_graph, PassContext& context);

/// What the target does with an elementwise node. Casts of halves are decomposed unless they are to or
/// from f32.
Support support_of(UOp node, const Target& target);

}  // namespace tenet
