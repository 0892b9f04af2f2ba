#pragma once

#include <unordered_set>

#include "verify/validate/tensors/comparer.h"

namespace tenet {

/// The nodes that both tensors reach, other than through another such node. Transparent ones do not count.
std::unordered_set<UOp> nearest_shared(UOp a, UOp b, const NodePredicate& is_transparent);

/// Compares two tensors, with any values for those in a cut through their sources.
using CutComparison = std::function<Ruling(const std::unordered_set<UOp>& cut)>;

/// Tries the nearest shared nodes as the cut. A step may rely on how those are made, or may make one again
/// from its sources. So unless that is a proof, the ruling is that of a cut at least `height` nodes below
/// both roots, which should be as far as the step reaches.
Ruling compare_at_cuts(UOp a, UOp b, int height, const NodePredicate& is_transparent,
                       const CutComparison& compare);

/// Whether two tensors of one Graph have the same type, sizes and elements, whatever the values of the
/// tensors that they share. `height` is as above. It only reads them.
Ruling same_tensor(ElementComparer& comparer, UOp before, UOp after, int height);

}  // namespace tenet
