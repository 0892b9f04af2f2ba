#pragma once

#include <optional>

#include "rules/language/rule.h"

namespace tenet {

/// The same rule with its widest machine types at `width` bits, 8 or 16, and the others in proportion where
/// they can be. Floats become f16. `types` names the changes. Gives nothing if no type would change, if two
/// would become one, or if a literal or a bitcast would no longer fit. A proof of this says nothing of the
/// original; it is only a clue.
std::optional<RuleInstance> narrowed(const RuleInstance& instance, int width);

}  // namespace tenet
