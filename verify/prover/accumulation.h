#pragma once

// The licences that `--math default` grants act on the accumulation of one reduction, where they can change
// its rounding and no more. Elsewhere in a rule, as in a condition or under a large factor, one rounding
// could become any difference.
//
// A side's accumulation is its root and, from there down, the operands of the reduction's own op, the bodies
// of reductions by that op, and what `where`, `min`, `max`, a sign or a float cast only hands on.

#include <functional>

#include "rules/language/rule.h"

namespace tenet {

/// Calls `visit` on each term in the accumulations of the pattern and then of the result. What `visit` makes
/// of a term decides where it goes on.
void for_each_accumulated(RuleInstance& instance, const std::function<void(Term&)>& visit);

/// Whether every float sum and product of the result is in its accumulation.
bool accumulates_all_it_regroups(const RuleInstance& instance);

/// The rule with `a * b + c` for `fma(a, b, c)`, and a sum for a `dot`, in its accumulations, wherever the
/// pattern accumulates that very product. Gives nothing if there is no such place.
std::optional<RuleInstance> with_accumulations_split(const RuleInstance& instance);

/// The same anywhere in the two sides. What the rewriter works out for itself stays as it is written: the
/// guard, and terms of constants alone.
std::optional<RuleInstance> with_sides_split(const RuleInstance& instance);

}  // namespace tenet
