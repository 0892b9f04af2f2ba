#pragma once

#include "api/library/access.h"
#include "api/library/toolkit/rule_files.h"
#include "verify/prover/prover.h"

namespace tenet::api {

inline Verdict outer(tenet::Verdict verdict) { return static_cast<Verdict>(verdict); }

Rules rules_of(std::vector<Rule> rules);

/// The rules as the rewriter may use them, for as long as `rules` lives. It proves them, unless that has been
/// done, and throws UnprovedError if it cannot.
std::span<const Rule> proved(const std::optional<Rules>& rules);

/// Those that the globs name, among `own` and the rewriter's shipped rules.
std::vector<const Rule*> rules_to_disable(std::span<const std::string> globs, std::span<const Rule> own);

}  // namespace tenet::api
