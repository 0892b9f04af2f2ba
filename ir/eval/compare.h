#pragma once

// Whether a result agrees with a reference.

#include "ir/core/array.h"

namespace tenet {

/// The greatest max|a - b| / max|b| at which an inexact result of this type agrees. 0 unless it is a float.
double tolerance_for(DType type);

struct Agreement {
  /// max|a - b| / max|b| over the elements that are finite in both. Infinite if any other differs.
  double error = 0;
  /// The element at fault, in row-major order: the first that must be equal and is not, or else the worst.
  std::optional<int64_t> mismatch;
};

/// With a tolerance of 0 the values must have the same bits, all NaNs counting as one. Otherwise that holds
/// only of integers, bools, and places where either value is not finite.
/// The arrays have one shape and one type, except that the reference for a float may be any float.
Agreement compare(const Array& actual, const Array& reference, double tolerance);

/// The index on each axis of an element in row-major order.
Ints coordinates_of(int64_t position, const Shape& shape);

}  // namespace tenet
