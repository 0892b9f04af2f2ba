#pragma once

// The two halves of `lint_rules`.

#include "rules/lint/lint.h"

namespace tenet::lint {

/// The rules that cannot fire at any of their types.
std::vector<RuleWarning> find_dead_rules(std::span<const Rule* const> rules);

/// The rules that must be left out for all the others to decrease in one reduction order.
std::vector<RuleWarning> find_nonterminating_rules(std::span<const Rule* const> rules);

}  // namespace tenet::lint
