#pragma once

#include "fuzz/generate/draft.h"

namespace tenet::fuzz {

/// A tensor that a loop, a branch or a computed size makes from `x`. Every loop ends.
UOp random_control_flow(Draft& draft, UOp x);

}  // namespace tenet::fuzz
