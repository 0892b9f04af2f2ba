#pragma once

// A tensor core multiplies 16 rows by 8 columns, 16 terms at a time. A nest gives it rows as a Lane loop of 8
// trips and a Matrix loop of 2, and columns as a Lane loop of 4 and a Matrix loop of 2.

#include "passes/context.h"

namespace tenet {

inline constexpr int64_t kMatrixDepth = 16;

struct MatrixStep {
  UOp rows;     ///< the operand that no column's loop moves
  UOp columns;  ///< the one that no row's loop does
  DType half;   ///< it holds every value of both
};

/// The type of half that holds every value of both operands of a `dot` at f32, if that is known.
std::optional<DType> half_of_operands(UOp fold);

/// Empty unless the End has those four loops, and the Fold is such a product over a Matrix loop.
std::optional<MatrixStep> matrix_step(UOp nest, UOp fold);

/// Makes a vector of each End's Matrix loops, and an Mma of each of its steps. A Fold that is no longer a
/// step keeps its loop. The kernel has Addresses in place of Indexes.
UOp use_tensor_cores(UOp kernel, PassContext& context);

}  // namespace tenet
