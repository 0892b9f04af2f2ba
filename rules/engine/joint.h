#pragma once

// Rules with several outputs, which replace nodes that need not read one another, all at once.

#include "ir/core/traverse.h"
#include "rules/engine/rewriter.h"

namespace tenet {

/// Takes what each node that the roots reach has become.
using RoundListener = std::function<void(const NodeMap& successors)>;

/// Applies those of the rules that have several outputs and are granted, in rounds, until none fires. In a
/// round a node is the output of at most one firing, and each output counts as a firing for `listener`.
/// `on_round` hears of each round that changed something.
///
/// A rule does not fire if a tensor that it binds is computed from one of its outputs. Throws InputError,
/// naming a rule, if they do not come to rest.
void rewrite_jointly(std::span<const Rule* const> rules, Licences granted, UOps roots,
                     const FiringListener& listener, const RoundListener& on_round);

}  // namespace tenet
