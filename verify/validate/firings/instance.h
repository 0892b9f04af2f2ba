#pragma once

#include "ir/core/node.h"
#include "rules/language/rule.h"
#include "verify/smt/ruling.h"

namespace tenet {

/// Decides whether a bool is always true.
using GuardProver = std::function<Ruling(UOp condition)>;

/// Whether a step is an instance of a rule that has one output and no `sum(t, [r])`: for some values of its
/// variables the pattern is `before`, the result is `after`, and the guard holds. The search is naive, and
/// shares nothing with the rewriter's but the proposers, whose answers the guard checks. It makes nodes in
/// the Graph of `before`.
Ruling is_instance(const Rule& rule, UOp before, UOp after, const GuardProver& prove);

}  // namespace tenet
