#pragma once

// Integers of more than 64 bits, whose exact sums and products no built-in type holds.

#include <llvm/ADT/APSInt.h>

#include "ir/core/scalar.h"

namespace tenet {

/// The low 128.
WideBits bits_of(const llvm::APInt& value);

/// The value of a bool, an integer or an index. It is signed, and wide enough for a product of two.
llvm::APSInt exact_value(Scalar integer);

/// The cast of an exact value to any type. Throws IndexOverflow.
Scalar cast_of(DType type, const llvm::APSInt& value);

/// The cast of a number that is not NaN to an integer type.
Scalar saturated(DType type, double value);

}  // namespace tenet
