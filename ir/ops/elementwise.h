#pragma once

// Constants, and elementwise operations that broadcast as NumPy's do. Types are never promoted.
//
// Like all of ir/ops/ and front/ops/, these build tensor-stage graphs, and throw InputError on operands that
// do not suit.

#include "ir/core/build.h"
#include "ir/core/symbolic.h"

namespace tenet::ops {

/// A tensor of one value: a broadcast Const.
UOp full(Graph& graph, const Sizes& sizes, Scalar value);
/// A tensor of these values, sharing their storage. A single element is held as a Const.
UOp constant(Graph& graph, const Array& values);
/// A constant i64 tensor of rank 1.
UOp int_vector(Graph& graph, const Ints& values);
/// A constant tensor of rank 1, each value rounded to `type`.
UOp real_vector(Graph& graph, DType type, std::span<const double> values);
/// A rank-0 constant of `x`'s type.
UOp scalar_like(UOp x, double value);
/// Of a float type.
double greatest_finite(DType type);
/// The value of a tensor that `full` or `constant` holds as a Const.
std::optional<Scalar> uniform_value(UOp x);

/// Any elementwise op but a cast. A scalar takes part as it is, and is never expanded.
UOp elementwise(Op op, std::initializer_list<UOp> operands);

inline UOp add(UOp a, UOp b) { return elementwise(Op::Add, {a, b}); }
inline UOp subtract(UOp a, UOp b) { return elementwise(Op::Sub, {a, b}); }
inline UOp multiply(UOp a, UOp b) { return elementwise(Op::Mul, {a, b}); }
inline UOp maximum(UOp a, UOp b) { return elementwise(Op::Max, {a, b}); }
inline UOp minimum(UOp a, UOp b) { return elementwise(Op::Min, {a, b}); }
inline UOp equal(UOp a, UOp b) { return elementwise(Op::Eq, {a, b}); }
inline UOp less_than(UOp a, UOp b) { return elementwise(Op::Lt, {a, b}); }
inline UOp select(UOp condition, UOp a, UOp b) { return elementwise(Op::Where, {condition, a, b}); }
inline UOp is_nan(UOp x) { return binary(Op::Ne, x, x); }
inline UOp is_negative(UOp x) { return less_than(x, scalar_like(x, 0)); }
inline UOp times(UOp x, double factor) { return x * scalar_like(x, factor); }
inline UOp plus(UOp x, double addend) { return x + scalar_like(x, addend); }
inline UOp clamp(UOp x, double least, double greatest) {
  return minimum(maximum(x, scalar_like(x, least)), scalar_like(x, greatest));
}
inline UOp reciprocal(UOp x) { return scalar_like(x, 1) / x; }

/// Integer quotients round toward zero.
UOp divide(UOp a, UOp b);

/// A whole exponent from 0 to 4 gives a product, whether or not it is a constant. The exponent may have any
/// type, unless the base is an integer: then it must be one too, the result wraps, and a negative power
/// rounds toward zero.
UOp power(UOp base, UOp exponent);

/// `x` itself, which must hold floats.
inline UOp expect_floats(UOp x) {
  if (!is_float(x.dtype())) fail("it takes floats, not {}", x.dtype());
  return x;
}

/// A cast, unless `x` has the type already.
UOp astype(UOp x, DType type);
/// f16 and bf16 as f32, in which chains of operations on them are worked; any other type as it is.
inline UOp widen(UOp x) { return is_half(x.dtype()) ? astype(x, DType::F32) : x; }
/// As `widen`, with bools and integers as f64.
inline UOp widen_to_float(UOp x) { return is_float(x.dtype()) ? widen(x) : cast(x, DType::F64); }

}  // namespace tenet::ops
