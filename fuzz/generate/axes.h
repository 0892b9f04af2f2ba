#pragma once

// Movement along one axis, of which the generator builds its steps.

#include "front/ops/sizes.h"
#include "ir/core/symbolic.h"

namespace tenet::fuzz {

using ops::rank;

Sizes with_new_axis(Sizes shape, int64_t axis, const Size& size);

inline UOp reshaped(UOp x, Sizes shape) { return moved(Op::Reshape, x, {std::move(shape)}); }
UOp at_least_rank(UOp x, int64_t least);
/// `x` repeated along a new axis.
UOp repeated(UOp x, int64_t axis, const Size& count);
UOp sliced(UOp x, int64_t axis, const Size& start, const Size& size);
UOp padded(UOp x, int64_t axis, const Size& before, const Size& after);

/// Each element's position along `axis`.
UOp counter(Graph& graph, DType type, const Sizes& shape, int64_t axis);

/// Turns `axis`, whose size is fixed, into two: the place within a window of `width`, and which window.
UOp windows(UOp x, int64_t axis, int64_t width, int64_t stride);

}  // namespace tenet::fuzz
