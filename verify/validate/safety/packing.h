#pragma once

#include "verify/validate/safety/trace.h"

namespace tenet::safety {

/// Takes the offset of an access to a packed buffer apart by its pitches (ir/core/pitch.h), and sets
/// `offset`, `digits` and `keeps_to_rows`. Where the last holds, two stores meet in one layout exactly if
/// they do in the other, and no load lies further out than `offset`. So no later question holds a product of
/// sizes.
void unpack(Access& access, Symbols& symbols);

}  // namespace tenet::safety
