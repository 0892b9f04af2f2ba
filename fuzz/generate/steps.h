#pragma once

#include "fuzz/generate/draft.h"

namespace tenet::fuzz {

/// A new tensor made from `x` by one random op, or by a common composite such as a matmul or a softmax.
UOp random_step(Draft& draft, UOp x);

/// `x` with some of its elements replaced.
UOp random_assignment(Draft& draft, UOp x);

/// The same, by an elementwise op.
UOp random_elementwise(Draft& draft, UOp x);

}  // namespace tenet::fuzz
