#pragma once

#include "passes/context.h"

namespace tenet {

class OriginTracker;

/// Resolves every op, type and call of a Stage::KernelGraph program against the target. An op that the
/// target decomposes must lower, by the rules that are enabled, to ops that it has. Throws one InputError
/// that lists all that it refuses, with the model's nodes if a `tracker` has watched the schedule.
void link(UOp kernel_graph, PassContext& context, const OriginTracker* tracker = nullptr);

/// What the target does with an elementwise node. Casts of halves are decomposed unless they are to or
/// from f32.
Support support_of(UOp node, const Target& target);

}  // namespace tenet
