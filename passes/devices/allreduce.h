#pragma once

// Merges the partial results that several devices hold. It regroups and reorders their op, which the rule
// that made them has shown to be allowed.

#include "passes/context.h"
#include "passes/devices/spread.h"

namespace tenet {

/// "auto", "direct" or "ring".
std::string_view format_as(Allreduce choice);
/// Throws InputError for any other name.
Allreduce allreduce_named(std::string_view name);

}  // namespace tenet

namespace tenet::devices {

/// `value` on the device, which it may be on already.
UOp copied_to(int64_t device, UOp value);

bool takes_ring(const Spread& partials, Allreduce choice);

/// Each device merges all the partial results itself, in their order.
Spread direct_allreduce(Op op, const Spread& partials);

/// Each run of the flattened result goes round the ring once to be merged, and once more to be shared. Gives,
/// for each device, the runs as it then holds them. The sizes must be fixed.
std::vector<Spread> ring_allreduce(Op op, const Spread& partials);

}  // namespace tenet::devices
