#pragma once

// Interval arithmetic that bounds a value whether each op rounds or not, so also over the reals.

#include <span>

#include "ir/core/op.h"
#include "ir/core/scalar.h"

namespace tenet::fuzz {

struct RealInterval {
  Scalar value;  ///< the evaluator's
  /// False if nothing can be said: the value may overflow, or a rounding may tip a comparison or a cast.
  /// If it is true, anything but a finite float has no other value than `value`.
  bool is_known = true;
  /// Of a known float.
  double lo = 0;
  double hi = 0;
  /// Whether a NaN took part in `value`. The branch that a `where` does not choose takes no part.
  bool meets_nan = false;

  static RealInterval exactly(Scalar value);

  bool is_finite() const;
  /// Makes it hold what `other` does too.
  void widen_to(const RealInterval& other);
  /// Whether the two may be one value. Both must be known. Zeros of either sign are one value.
  bool overlaps(const RealInterval& other) const;
};

/// An elementwise op. Throws IndexOverflow.
RealInterval enclose(Op op, DType result, std::span<const RealInterval> operands);

}  // namespace tenet::fuzz
