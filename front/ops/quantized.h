#pragma once

// Integers that stand for floats: value = (integer - zero) * scale. Scales and zeros broadcast.

#include "front/ops/convolution.h"

namespace tenet::ops {

/// Rounds to even, and saturates to the type of `zero`.
UOp quantize(UOp x, UOp scale, UOp zero);
/// The result has the type of `scale`.
UOp dequantize(UOp x, UOp scale, UOp zero);

/// `x - zero` as i32. Both have one integer type.
UOp centred(UOp x, UOp zero);

/// Halves an axis of integers that fit 16 bits, by holding two in each i32, as `dot2` reads them. Each of its
/// first half is paired with one of its second, so that both are read in sequence. An odd axis gains a zero.
UOp paired(UOp x, int64_t axis);

/// `matmul` and `convolve` of such values, two terms at a step. The sums wrap in i32.
UOp short_matmul(UOp a, UOp b);
UOp short_convolve(UOp x, UOp weights, const Window& window, int64_t groups);

}  // namespace tenet::ops
