#pragma once

#include "passes/context.h"

namespace tenet {

/// Lowers a Stage::Kernel program to a Stage::Linear one. Throws InputError if an index could leave 64 bits.
UOp full_rewrite(UOp kernel, PassContext& context);

}  // namespace tenet
