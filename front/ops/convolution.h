#pragma once

// Convolution and pooling over tensors laid out as [batch, channel, spatial axes...].

#include "ir/build.h"

namespace tenet::ops {

/// How a window moves along one spatial axis.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;  ///< padding
  int64_t after = 0;
  int64_t overhang = 0;  ///< further padding at the end, which no average counts
};

using Window = std::vector<WindowAxis>;

/// Cross-correlation with weights [out channels, in channels / groups, window sizes...].
/// f16 and bf16 are multiplied in f32.
UOp convolve(UOp x, UOp weights, const Window& window, int64_t groups = 1);

/// Padding never wins.
UOp max_pool(UOp x, const Window& window);
UOp average_pool(UOp x, const Window& window, bool count_padding);

}  // namespace tenet::ops
