#pragma once

#include "ir/core/array.h"

namespace tenet {

/// Fills `part` with the box of `whole` that begins at `start`.
void copy_box(const Array& whole, const Ints& start, Array& part);

}  // namespace tenet
