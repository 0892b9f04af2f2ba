#pragma once

// Elementwise ops and reductions, worked out for a few hundred results at a time.

#include <unordered_map>

#include "ir/eval/strided.h"
#include "support/cancellation.h"

namespace tenet::eval {

using TensorValues = std::unordered_map<UOp, Strided>;

/// The value of an elementwise node. Axes along which every source is broadcast stay broadcast.
Strided map_elements(UOp node, const TensorValues& values);

/// The value of a Reduce. `deferred` holds elementwise nodes of its source's shape, sources first, that
/// are computed on the way and never stored whole. All else that they and `node` use is in `values`.
Array reduce_elements(UOp node, std::span<const UOp> deferred, const TensorValues& values,
                      const Cancellation& cancellation = {});

/// The type in which a Reduce accumulates: f32 for a sum of halves, else its own.
DType accumulator_type(UOp reduce);

/// `array` cast to `type`.
Array converted(const Array& array, DType type);

}  // namespace tenet::eval
