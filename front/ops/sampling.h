#pragma once

// Reading a tensor between its elements, at coordinates that another tensor holds.

#include "ir/core/build.h"

namespace tenet::ops {

/// The elements that each point draws on along one axis. Both have the shape [batch, points, taps].
struct Taps {
  UOp positions;  ///< i64. One outside the axis reads 0.
  UOp weights;
};

/// Each takes float coordinates of the shape [batch, points].
Taps nearest_taps(UOp coordinates);
Taps linear_taps(UOp coordinates);
/// Keys' cubic convolution, with a = -0.75.
Taps cubic_taps(UOp coordinates);

/// For `x` of [batch, channels, axes...] and the taps of each of those axes: the weighted elements of each
/// point, as [batch, channels, points, combinations of taps]. Their sum is the interpolated value.
UOp weighted_samples(UOp x, std::span<const Taps> taps);

}  // namespace tenet::ops
