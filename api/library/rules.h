#pragma once

#include "api/library/access.h"
#include "rules/rule.h"

namespace tenet::api {

/// The rules as the rewriter may use them. It proves them, unless that has been done, and throws if it
/// cannot.
std::vector<Rule> proved(Rules rules);

}  // namespace tenet::api
