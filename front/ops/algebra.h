#pragma once

// Linear algebra beyond `matmul`. f16 and bf16 are worked in f32.

#include "ir/core/build.h"

namespace tenet::ops {

/// NumPy's einsum. Operands are multiplied from the left, and each index is summed as soon as it can be.
UOp einsum(std::string_view equation, std::span<const UOp> operands);

/// Of the square matrices in the last two axes, by elimination with row pivoting. A column of zeros is left
/// until last, which keeps the first and second derivatives right at singular matrices.
UOp determinant(UOp x);

}  // namespace tenet::ops
