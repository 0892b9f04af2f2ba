#pragma once

// Writes out a rule's calls of functions, and its effects, in the primitive ops. The matcher and the solver
// see only the outcome. verify/replay/execution.h runs the rule as written, and shares no code with this.

#include "rules/language/rule.h"

namespace tenet {

/// The same claim, with no Invoke, Freeze or IsPoison. `written.effects` must be set. Throws LocatedError if
/// it is too large, or if a rule about tensors or reductions has effects or a proof type.
RuleInstance expanded(RuleInstance written);

/// What a call on constants returns, unless it rounds a float or has an effect.
std::optional<Scalar> constant_result(const CheckedFunction& function, std::span<const Scalar> arguments);

}  // namespace tenet
