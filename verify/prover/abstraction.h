#pragma once

// The solver need not look inside a tensor that both sides of a rule compute in the same way.

#include "verify/prover/reading.h"

namespace tenet {

/// A rule that implies this one: it has a new variable, after the others, for each such tensor. Where the
/// reading has the laws of a ring, chains of `matmul` are first grouped alike. Gives nothing if nothing
/// changes.
std::optional<Reading> with_shared_tensors_abstracted(const Reading& reading);

}  // namespace tenet
