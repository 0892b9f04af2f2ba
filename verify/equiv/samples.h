#pragma once

#include "ir/core/scalar.h"

namespace tenet::equiv {

enum class Distribution : uint8_t {
  Whole,     ///< small whole numbers of either sign
  Moderate,  ///< floats between -2 and 2, and integers that are valid as most positions
  Edges,     ///< zeros, infinities, NaN and extremes, among moderate values
  Bits,      ///< any value
};

/// A value of a machine type, which depends on nothing but the arguments.
Scalar sample(DType type, Distribution distribution, uint64_t seed);

/// Bits that look random, and depend on nothing but the arguments.
uint64_t scrambled(uint64_t seed, uint64_t number);

}  // namespace tenet::equiv
