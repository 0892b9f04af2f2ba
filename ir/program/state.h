#pragma once

// A program's states, for those who run it more than once.

#include "ir/core/node.h"

namespace tenet {

/// What to give an Executable after its first run, so that its states carry on.
Inputs without_states(UOp sink, Inputs inputs);

/// What to give `evaluate` for the run after the one that gave `results`. The states are copied out of them.
Inputs with_next_states(UOp sink, Inputs inputs, std::span<const Array> results);

}  // namespace tenet
