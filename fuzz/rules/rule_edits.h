#pragma once

// Random changes to a rule. Each may leave the draft as it was, or as something that is no rule.

#include "fuzz/generate/random.h"
#include "fuzz/rules/rule_draft.h"

namespace tenet::fuzz {

/// The rules of laws.rules.
std::span<const Rule> fuzzing_laws();

/// Makes another rule that is true if this one is, or that would be if nothing wrapped or rounded.
void vary_rule(Random& random, RuleDraft& draft);

/// Changes the guard, most often in a way that only exact arithmetic can decide.
void vary_guard(Random& random, RuleDraft& draft);

/// Makes one small mistake.
void spoil_rule(Random& random, RuleDraft& draft);

void retype_rule(RuleDraft& draft, DType type);

}  // namespace tenet::fuzz
