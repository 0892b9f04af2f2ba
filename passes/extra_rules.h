#pragma once

#include "rules/engine/shipped.h"

namespace tenet {

/// Whether a user's rule is tried in the phase: where all that its result holds has a place.
bool belongs_in(Phase phase, const Rule& rule);

/// Whether the rule belongs only in Phase::NamedOps.
bool runs_before_inlining(const Rule& rule);

}  // namespace tenet
