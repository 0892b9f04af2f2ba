#pragma once

#include <unordered_set>

#include "verify/validate/tensors/comparer.h"

namespace tenet {

/// The nodes that both tensors reach, other than through another such node. Transparent ones do not count.
std::unordered_set<UOp> nearest_shared(UOp a, UOp b, const NodePredicate& is_transparent);

/// Whether two tensors of one Graph have the same type, sizes and elements, whatever the values of the
/// tensors that they share. It only reads them.
Ruling same_tensor(ElementComparer& comparer, UOp before, UOp after);

}  // namespace tenet
