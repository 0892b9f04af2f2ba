#pragma once

// Random values from a counter, so that they are the same wherever they are computed.

#include "ir/core/build.h"

namespace tenet::ops {

/// A u64 for each element, from its position and the u64 `key`.
UOp random_bits(UOp key, const Sizes& sizes);

/// From 0 up to 1, from the high bits, in as many steps as the type tells apart.
UOp unit_interval(UOp bits, DType type);

/// An f32 of mean 0 and variance 1, by Box and Muller's method on the two halves of the bits.
UOp standard_normal(UOp bits);
/// The same from two values in the unit interval, and in their type.
UOp standard_normal(UOp first, UOp second);

}  // namespace tenet::ops
