#pragma once

#include "passes/schedule/nests.h"
#include "verify/validate/ledger.h"
#include "verify/validate/tensors/comparer.h"

namespace tenet {

/// Records whether each nest computes its part of the tensor graph, given that the buffers which it loads
/// hold their tensors, and whether the nests are in a valid order and give the graph's results.
void check_nests(ElementComparer& comparer, UOp sink, const NodeMap& buffer_of, const Nests& program,
                 Ledger& ledger);

}  // namespace tenet
