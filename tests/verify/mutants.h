#pragma once

#include "rules/rule.h"

namespace tenet::testing {

/// Every well-typed rule that differs in one place: an op, a constant, a variable, or a dropped clause.
std::vector<RuleInstance> mutants_of(const RuleInstance& instance);

}  // namespace tenet::testing
