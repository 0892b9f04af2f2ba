#pragma once

// The layouts of attention's operands.

#include "ir/ops/movement.h"

namespace tenet::onnx {

/// From [batch, steps, heads * width] to [batch, heads, steps, width].
UOp split_heads(UOp x, int64_t heads);
inline UOp joined_heads(UOp x) { return ops::merge_with_next(ops::swap_axes(x, 1, 2), 2); }

/// Repeats each head of axis 1 in place, so that there are `heads` in all, as grouped-query attention does.
UOp shared_heads(UOp x, int64_t heads);

}  // namespace tenet::onnx
