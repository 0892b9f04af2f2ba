#pragma once

// The attributes by which operators describe a window that moves over their first input.

#include "front/onnx/operator.h"
#include "front/ops/convolution.h"

namespace tenet::onnx {

inline constexpr std::string_view kWindowAttributes =
    "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations kernel_shape pads strides";

/// All but the first two axes, of which there must be one.
Ints spatial_axes(UOp x);

/// `values`, if they are `count` numbers from `least` to 2^31 - 1. That keeps arithmetic on them inside 64
/// bits.
Ints checked_list(std::string_view name, Ints values, size_t count, int64_t least);

/// With the node's strides, dilations and pads, but without what `auto_pad` and `ceil_mode` add.
ops::Window stated_window(const Call& call, const Ints& sizes);
ops::Window window_of(const Call& call, const Ints& sizes);
/// The first input and its window. Padding that varies with a symbolic size is added to the input, as `fill`.
std::pair<UOp, ops::Window> padded_input(const Call& call, const Ints& sizes, UOp fill);

/// `kernel_shape`, or else the spatial sizes of the weights.
Ints filter_sizes(const Call& call, UOp weights);
inline ops::Window filter_window(const Call& call, UOp weights) {
  return window_of(call, filter_sizes(call, weights));
}

}  // namespace tenet::onnx
