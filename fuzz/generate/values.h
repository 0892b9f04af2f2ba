#pragma once

#include "fuzz/generate/random.h"
#include "ir/core/node.h"

namespace tenet::fuzz {

enum class Style : uint8_t {
  Whole,     ///< integers from -3 to 3, whose sums round in no order
  Ordinary,  ///< floats between -4 and 4 that use their whole precision; integers below 100
  Edges,     ///< NaN, infinities, both zeros, subnormals, ties, integer limits, shift counts
  AnyBits,
};

Scalar random_scalar(Random& random, DType type, Style style);

/// Elements in `style`, with on average `edges` of them in Style::Edges instead.
Array random_array(Random& random, DType type, const Shape& shape, Style style, int64_t edges = 0);

/// Whether there are several elements, and all are NaN or all are zero: a tensor that hides faults.
bool has_collapsed(const Array& array);

/// Those of `inputs` that belong to the Params and dims that `root` reaches.
Inputs inputs_used_by(UOp root, const Inputs& inputs);

/// A program that has no dims, with the value on these inputs in place of each size that it computes outside
/// its functions.
UOp at_computed_sizes(UOp sink, const Inputs& inputs);

}  // namespace tenet::fuzz
