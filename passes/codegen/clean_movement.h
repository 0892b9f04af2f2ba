#pragma once

#include "passes/context.h"

namespace tenet {

/// The same kernel in the form that loop actions take: every value is a scalar, and every access is one
/// Index of a whole buffer. Views are pushed through Indexes and Stages into index arithmetic, nested Indexes
/// merge, and a shaped store gets loops, which join those of its End. A kernel that is in that form, or that
/// already has Addresses, comes back unchanged.
UOp clean_movement(UOp kernel, PassContext& context);

}  // namespace tenet
