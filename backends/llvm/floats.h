#pragma once

// Conversions that round exactly once, where LLVM's own would call a library or round twice.

#include "backends/llvm/builder.h"

namespace tenet::llvm_ir {

/// A half, held as its bits, as the equal float. Any other value as it is.
Value widen_half(Builder& out, const Value& x, DType type);

/// A float or a double, rounded to nearest in the float type `type`.
Value round_to(Builder& out, const Value& x, DType type);

/// `a * b + c` on widened halves, as a double that `round_to` turns into the correctly rounded half.
Value half_fma(Builder& out, const Value& a, const Value& b, const Value& c);

}  // namespace tenet::llvm_ir
