#pragma once

// The derivatives of loops and branches, which are loops and branches themselves.

#include "ir/core/node.h"

namespace tenet {

class Observer;

/// What a loop or a branch adds to the cotangents of its operands: pairs of an operand and its share.
/// `cotangents` has one entry for each result, which is null if that gets none. Operands that are not
/// `is_wanted` may be left out. Throws NoDerivative for a While that has no sequence.
std::vector<std::pair<UOp, UOp>> pull_back_control(UOp call, const UOps& cotangents,
                                                   const std::function<bool(UOp)>& is_wanted,
                                                   Observer* observer);

}  // namespace tenet
