#pragma once

// Functions of floats that are spelt out in the IR's own ops.
//
// Derivatives follow the spelling. So each side of a choice is the function itself around the points at which
// it is chosen, and `abs`, whose slope at 0 is 0, is never used where the function is smooth.

#include "ir/core/build.h"

namespace tenet::ops {

/// exp(x) - 1 and log(1 + x), accurate near 0 too.
UOp expm1(UOp x);
UOp log1p(UOp x);

/// The functions of one operand below take f32 or f64. This applies one to any float, working f16 and bf16 in
/// f32.
UOp at_own_type(UOp x, UOp (*function)(UOp));

UOp tan(UOp x);
UOp asin(UOp x);
UOp acos(UOp x);
UOp atan(UOp x);
UOp sinh(UOp x);
UOp cosh(UOp x);
UOp asinh(UOp x);
UOp acosh(UOp x);
UOp atanh(UOp x);

/// C's fmod: exact, and with the sign of `a`.
UOp float_remainder(UOp a, UOp b);

}  // namespace tenet::ops
