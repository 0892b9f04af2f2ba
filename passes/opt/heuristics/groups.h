#pragma once

// The default chooser's parts for a Target that has groups of threads. Whatever turns out not to be legal is
// passed over, which leaves a kernel that is only slower.

#include "passes/opt/heuristics/tuning.h"

namespace tenet {

/// Gives every nest and fold its groups, warps, lanes and vectors.
void spread_over_groups(Tuning& tuning);

/// Gives the contraction in an End tiles in shared memory, and in registers or tensor cores. Gives the warps
/// that it takes, or does nothing and gives 0 unless its operands have rows and columns.
int64_t tile_over_warps(Tuning& tuning, UOp nest);

}  // namespace tenet
