#pragma once

#include <optional>
#include <vector>

#include "ir/core/scalar.h"
#include "ir/core/shape.h"

namespace tenet {

/// What one variable of a rule stands for.
struct Assigned {
  /// One for a scalar, one for each axis of a list, a tensor's in row-major order, or a function's.
  std::vector<Scalar> values;
  Shape shape;                  ///< of a tensor
  std::vector<Ints> positions;  ///< of a function: where it has each of `values`. Elsewhere it is zero.
  std::optional<Scalar> lo;     ///< if the rule mentions that bound
  std::optional<Scalar> hi;
};

/// Concrete values for a rule instance. They need not satisfy its guard.
struct Assignment {
  Ints ranks;                       ///< of each rank class
  std::vector<Assigned> variables;  ///< of each variable
};

/// No example has a tensor with more elements, or takes more steps in its reductions.
inline constexpr int64_t kMaxExampleSize = 1 << 14;

}  // namespace tenet
