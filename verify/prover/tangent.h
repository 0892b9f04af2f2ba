#pragma once

// What a derivative rule is held against: forward-mode differentiation by dual numbers.

#include "rules/language/rule.h"

namespace tenet {

/// A derivative rule over the reals, for which f64 stands. Its Vjp gains a fourth operand: the tangent of its
/// op, which is 0 / 0 at a kink. The chosen operand's own tangent is 1, or if it is a tensor its Direction.
/// Throws InputError for a named op that is neither linear nor elementwise.
RuleInstance with_tangent(const RuleInstance& derivative);

/// Whether the way in which the term is written shows it to be linear in the tensor `variable`.
bool is_linear_in(const Term& term, int variable);

}  // namespace tenet
