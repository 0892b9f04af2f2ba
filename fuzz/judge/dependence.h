#pragma once

// Which results one element of an input bears on, at the values of one run.

#include "ir/core/node.h"

namespace tenet::fuzz {

enum class Dependence : uint8_t {
  None,
  Regular,
  /// It passes through a NaN, or through a point with no finite slope, such as the square root of 0.
  Singular,
};

/// For each result of a Stage::Tensor program without calls, a u8 array of each element's Dependence on one
/// element of the float input `param`. A side that a `where`, `max` or `min` does not take passes nothing on.
std::vector<Array> dependence_on(UOp sink, UOp param, int64_t position, Inputs inputs);

}  // namespace tenet::fuzz
