#pragma once

// Functions of floats that are spelt out in the IR's own ops. f16 and bf16 are worked in f32.

#include "ir/build.h"

namespace tenet::ops {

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
