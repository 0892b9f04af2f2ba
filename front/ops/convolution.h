#pragma once

// Convolution and pooling over tensors laid out as [batch, channel, spatial axes...].

#include "ir/core/build.h"

namespace tenet::ops {

/// How a window moves along one spatial axis.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;  ///< padding
  int64_t after = 0;
  int64_t overhang = 0;  ///< further padding at the end, which no average counts

  /// From the first element of the window to the last.
  int64_t reach() const { return (size - 1) * dilation + 1; }
};

using Window = std::vector<WindowAxis>;

/// Cross-correlation with weights [out channels, in channels / groups, window sizes...].
/// f16 and bf16 are multiplied in f32.
UOp convolve(UOp x, UOp weights, Window window, int64_t groups = 1);

/// The adjoint of `convolve`, with weights [in channels, out channels / groups, window sizes...]. The result
/// has these spatial sizes, and each window's `before` may be negative.
UOp convolve_transposed(UOp x, UOp weights, const Window& window, const Sizes& spatial, int64_t groups);

/// Adds up overlapping windows. `x` is [batch, channel, elements of the window..., places of the window...].
UOp overlap_add(UOp x, const Window& window, const Sizes& spatial);

/// The sum or the maximum of each window. Padding takes no part.
UOp pool(ReduceKind kind, UOp x, Window window);
/// The i64 row-major position in `x` of the first element that wins each window.
UOp max_pool_positions(UOp x, const Window& window);
UOp average_pool(UOp x, const Window& window, bool count_padding);

}  // namespace tenet::ops
