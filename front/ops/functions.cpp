#include "front/ops/functions.h"

#include <cmath>
#include <numbers>

#include "ir/named/inlining.h"
#include "ir/ops/elementwise.h"

namespace tenet::ops {
namespace {

/// Beyond this, x * x + 1 is x * x even in f64.
constexpr double kLarge = 0x1p28;

UOp root(UOp x) { return unary(Op::Sqrt, x); }
UOp is_above(UOp x, double bound) { return less_than(scalar_like(x, bound), x); }

/// `y`, negated where `x` is negative. An odd function is its right half between two of these.
UOp mirrored(UOp x, UOp y) { return select(is_negative(x), -y, y); }

UOp log_of_twice(UOp x) { return plus(unary(Op::Log, x), std::numbers::ln2); }

/// 1 / first! + x / (first + step)! + x^2 / (first + 2 step)! + ..., with enough terms for |x| <= radius.
UOp factorial_series(UOp x, int first, int step, double radius) {
  const auto coefficient = [&](int term) { return 1 / std::tgamma(first + step * term + 1); };
  int last = 0;
  while (coefficient(last + 1) * std::pow(radius, last + 1) > std::ldexp(0.125, -fraction_bits(x.dtype())))
    ++last;
  UOp series = scalar_like(x, coefficient(last));
  while (last-- > 0) series = elementwise(Op::Fma, {series, x, scalar_like(x, coefficient(last))});
  return series;
}

/// The arc tangent of `rise / run`, for a `run` that is not negative. The quotient may be infinite.
UOp angle_of(UOp rise, UOp run) {
  const UOp size = mirrored(rise, rise);
  const UOp is_steep = less_than(run, size);
  // Halving the angle twice leaves a tangent below 0.2, where the power series converges fast. It is doubled
  // each time, so that a subnormal one loses no bits.
  UOp scaled = select(is_steep, run, size) / select(is_steep, size, run);
  UOp square = scaled * scaled;
  for (const double scale : {0.25, 0.0625}) {
    scaled = scaled / times(root(square + 1) + 1, 0.5);
    square = times(scaled * scaled, scale);
  }
  UOp series = scalar_like(rise, 0);
  for (int term = rise.dtype() == DType::F64 ? 11 : 5; term >= 0; --term)
    series = scalar_like(rise, 1.0 / (2 * term + 1)) - series * square;
  const UOp angle = scaled * series;
  return mirrored(rise, select(is_steep, scalar_like(rise, std::numbers::pi / 2) - angle, angle));
}

/// (exp(size) + sign * exp(-size)) / 2.
UOp mean_of_exponentials(UOp size, double sign) {
  // exp(size) would overflow before half of it does.
  const UOp half_way = unary(Op::Exp, times(size, 0.5));
  return times(half_way, 0.5) * half_way + scalar_like(size, 0.5 * sign) / (half_way * half_way);
}

}  // namespace

UOp at_own_type(UOp x, UOp (*function)(UOp)) { return astype(function(widen(expect_floats(x))), x.dtype()); }

UOp expm1(UOp x) { return call_named("expm1", {x}); }

UOp log1p(UOp x) { return call_named("log1p", {x}); }

UOp tan(UOp x) { return unary(Op::Sin, x) / unary(Op::Cos, x); }

UOp asin(UOp x) { return angle_of(x, root((-x + 1) * (x + 1))); }

UOp acos(UOp x) { return angle_of(root(-x + 1), root(x + 1)) * 2; }

UOp atan(UOp x) { return angle_of(x, scalar_like(x, 1)); }

UOp sinh(UOp x) {
  const UOp size = unary(Op::Abs, x);
  return select(is_above(size, 1), mirrored(x, mean_of_exponentials(size, -1)),
                x * factorial_series(x * x, 1, 2, 1));
}

UOp cosh(UOp x) {
  const UOp size = unary(Op::Abs, x);
  return select(is_above(size, 1), mean_of_exponentials(size, 1), factorial_series(x * x, 0, 2, 1));
}

UOp asinh(UOp x) {
  const UOp size = mirrored(x, x);
  const UOp near = log1p(size * (size / (root(x * x + 1) + 1) + 1));
  return mirrored(x, select(is_above(size, kLarge), log_of_twice(size), near));
}

UOp acosh(UOp x) {
  const UOp excess = x + -1;
  return select(is_above(x, kLarge), log_of_twice(x), log1p(excess + root(excess) * root(x + 1)));
}

UOp atanh(UOp x) {
  const UOp size = mirrored(x, x);
  const UOp ratio = size * 2 / (-size + 1);
  // At the pole the logarithm's slope is 0, and would hide that the ratio's is infinite.
  return mirrored(x, select(equal(size, scalar_like(x, 1)), ratio, times(log1p(ratio), 0.5)));
}

UOp float_remainder(UOp a, UOp b) {
  if (a.dtype() != b.dtype()) fail("it needs operands of one type, not {} and {}", a.dtype(), b.dtype());
  // Long division in f64, with digits so short that each is exact or one too great.
  constexpr int kDigitBits = 50;
  const int span = (1 << exponent_bits(a.dtype())) + fraction_bits(a.dtype());
  UOps multiples = {unary(Op::Abs, astype(b, DType::F64))};
  while (std::ssize(multiples) * kDigitBits < span)
    multiples.push_back(times(multiples.back(), std::ldexp(1, kDigitBits)));
  UOp rest = astype(mirrored(a, a), DType::F64);
  for (; !multiples.empty(); multiples.pop_back()) {
    const UOp multiple = multiples.back();
    const UOp left = elementwise(Op::Fma, {-unary(Op::Trunc, divide(rest, multiple)), multiple, rest});
    rest = select(less_than(rest, multiple), rest, select(is_negative(left), add(left, multiple), left));
  }
  return mirrored(a, astype(rest, a.dtype()));
}

}  // namespace tenet::ops
