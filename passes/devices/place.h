#pragma once

#include "passes/context.h"

namespace tenet::devices {

/// Whether a Stage::Tensor program has a Shard or a Copy.
bool uses_devices(UOp sink);

/// The same results, computed in parts by the rules in rules/tables/sharding/. The only annotation left is a
/// Copy to one device, and no other op has sources on two. With `receivers` the Sink has all the results for
/// each of them in turn, and is then no valid program, since it repeats their names.
UOp placed(UOp sink, PassContext& context, const Ints& receivers = {});

/// Whether the node is better computed again from its sources than sent or kept: a view, or an op on
/// broadcasts, which is larger than what it is made of.
bool is_cheaper_than_its_value(UOp node);

}  // namespace tenet::devices
