#pragma once

// The one law that `rescale` admits: a sum of terms `exp(a) * v`, multiplied by `exp(d)`, is the sum of
// `exp(a + d) * v`, where `d` is the same for all terms. A shift that `a` takes off and `d` puts back drops
// out, which is how online softmax moves its running sum from one maximum to the next.

#include "rules/language/rule.h"

namespace tenet {

/// The rule with that law applied, from left to right, throughout its accumulations. Gives nothing if it
/// applies nowhere.
std::optional<RuleInstance> with_scales_absorbed(const RuleInstance& instance);

}  // namespace tenet
