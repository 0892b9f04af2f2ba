#pragma once

#include "rules/language/rule.h"

namespace tenet::testing {

/// The rule with each clause of its guard dropped in turn.
std::vector<RuleInstance> without_each_clause(const RuleInstance& instance);

/// Well-typed rules that differ in one op, constant or variable.
std::vector<RuleInstance> with_each_change(const RuleInstance& instance);

/// For a failure's message, since a mutant has no text of its own.
std::string print_mutant(const Rule& rule, const RuleInstance& mutant);

}  // namespace tenet::testing
