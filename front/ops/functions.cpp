#include "front/ops/functions.h"

#include <cmath>
#include <numbers>

#include "front/ops/elementwise.h"

namespace tenet::ops {
namespace {

/// Beyond this, or below its reciprocal, x * x + 1 is one of its terms even in f64.
constexpr double kLarge = 0x1p28;

UOp root(UOp x) { return unary(Op::Sqrt, x); }
UOp is_above(UOp x, double bound) { return less_than(scalar_like(x, bound), x); }

UOp with_sign_of(UOp x, UOp magnitude) {
  return select(is_negative(x), -magnitude,
                select(equal(x, scalar_like(x, 0)), multiply(x, magnitude), magnitude));
}

/// `function`, which is written for f32 and f64, at the type of `x`.
UOp at_own_type(UOp x, UOp (*function)(UOp)) {
  if (!is_float(x.dtype())) fail("it takes floats, not {}", x.dtype());
  return astype(function(widen(x)), x.dtype());
}

/// The quotient makes up for the rounding of 1 + x.
UOp log_1_plus(UOp x) {
  const UOp rounded = x + 1;
  const UOp logarithm = unary(Op::Log, rounded);
  return select(equal(rounded, scalar_like(x, 1)), x,
                select(is_above(x, kLarge), logarithm, logarithm * (x / (rounded + -1))));
}

UOp log_of_twice(UOp x) { return plus(unary(Op::Log, x), std::numbers::ln2); }

UOp arc_tangent(UOp x) {
  const UOp size = unary(Op::Abs, x);
  const UOp is_steep = is_above(size, 1);
  const UOp slope = select(is_steep, reciprocal(size), size);
  // Halving the angle twice leaves a tangent below 0.2, where the power series converges fast.
  UOp small = slope;
  for (int i = 0; i < 2; ++i) small = small / (root(small * small + 1) + 1);
  UOp series = scalar_like(x, 0);
  for (int term = x.dtype() == DType::F64 ? 11 : 5; term >= 0; --term)
    series = scalar_like(x, 1.0 / (2 * term + 1)) - series * (small * small);
  const UOp angle = select(is_above(slope, 1 / kLarge), small * series * 4, slope);
  return with_sign_of(x, select(is_steep, scalar_like(x, std::numbers::pi / 2) - angle, angle));
}

UOp hyperbolic_cosine(UOp x) {
  // exp(x) would overflow before half of it does.
  const UOp half_way = unary(Op::Exp, times(unary(Op::Abs, x), 0.5));
  return times(half_way, 0.5) * half_way + scalar_like(x, 0.5) / (half_way * half_way);
}

}  // namespace

UOp tan(UOp x) {
  return at_own_type(x, [](UOp v) { return unary(Op::Sin, v) / unary(Op::Cos, v); });
}

UOp asin(UOp x) {
  return at_own_type(x, [](UOp v) { return arc_tangent(v / root((-v + 1) * (v + 1))); });
}

UOp acos(UOp x) {
  return at_own_type(x, [](UOp v) { return arc_tangent(root((-v + 1) / (v + 1))) * 2; });
}

UOp atan(UOp x) { return at_own_type(x, arc_tangent); }

UOp sinh(UOp x) {
  return at_own_type(x, [](UOp v) { return unary(Op::Tanh, v) * hyperbolic_cosine(v); });
}

UOp cosh(UOp x) { return at_own_type(x, hyperbolic_cosine); }

UOp asinh(UOp x) {
  return at_own_type(x, [](UOp v) {
    const UOp size = unary(Op::Abs, v);
    const UOp near = log_1_plus(size + v * v / (root(v * v + 1) + 1));
    return with_sign_of(v, select(is_above(size, kLarge), log_of_twice(size), near));
  });
}

UOp acosh(UOp x) {
  return at_own_type(x, [](UOp v) {
    const UOp excess = v + -1;
    return select(is_above(v, kLarge), log_of_twice(v), log_1_plus(excess + root(excess) * root(v + 1)));
  });
}

UOp atanh(UOp x) {
  return at_own_type(x, [](UOp v) {
    const UOp size = unary(Op::Abs, v);
    return with_sign_of(v, times(log_1_plus(size * 2 / (-size + 1)), 0.5));
  });
}

UOp float_remainder(UOp a, UOp b) {
  if (a.dtype() != b.dtype()) fail("it needs operands of one type, not {} and {}", a.dtype(), b.dtype());
  // Long division in f64, with digits so short that each is exact or one too great.
  constexpr int kDigitBits = 50;
  const int span = (1 << exponent_bits(a.dtype())) + fraction_bits(a.dtype());
  UOps multiples = {unary(Op::Abs, astype(b, DType::F64))};
  while (std::ssize(multiples) * kDigitBits < span)
    multiples.push_back(times(multiples.back(), std::ldexp(1, kDigitBits)));
  UOp rest = unary(Op::Abs, astype(a, DType::F64));
  for (; !multiples.empty(); multiples.pop_back()) {
    const UOp multiple = multiples.back();
    const UOp left = elementwise(Op::Fma, {-unary(Op::Trunc, divide(rest, multiple)), multiple, rest});
    rest = select(less_than(rest, multiple), rest, select(is_negative(left), add(left, multiple), left));
  }
  return with_sign_of(a, astype(rest, a.dtype()));
}

}  // namespace tenet::ops
