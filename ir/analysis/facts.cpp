#include "ir/analysis/facts.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "ir/analysis/transfer.h"
#include "ir/eval/arithmetic.h"

namespace tenet {
namespace {

/// The primitives of ir/analysis/transfer.h. Its proof takes each to mean what its comment says, and shows
/// that each is called within its domain. No argument is the least 128-bit integer.
struct WideMath {
  using Number = Wide;
  using Bool = bool;
  using Known = Facts;

  static Wide min(Wide a, Wide b) { return std::min(a, b); }
  static Wide max(Wide a, Wide b) { return std::max(a, b); }
  static Wide select(bool condition, Wide a, Wide b) { return condition ? a : b; }
  /// For a value that fits.
  static int64_t to_int64(Wide x) { return static_cast<int64_t>(x); }

  /// As the ops of these names; `trunc_div` for a positive divisor.
  static Wide floor_div(Wide a, Wide b) { return tenet::floor_div(a, b); }
  static Wide floor_mod(Wide a, Wide b) { return tenet::floor_mod(a, b); }
  static Wide trunc_div(Wide a, Wide b) { return a / b; }

  /// A common divisor that is not negative, and is 0 only if both are.
  static Wide gcd(Wide a, Wide b) {
    if (a == 1 || b == 1) return 1;
    const bool are_small = a == static_cast<int32_t>(a) && b == static_cast<int32_t>(b);
    return are_small ? std::gcd(static_cast<int64_t>(a), static_cast<int64_t>(b)) : std::gcd(a, b);
  }

  /// The product, clamped to +-kUnbounded.
  static Wide capped_product(Wide a, Wide b) {
    constexpr Wide kCap = Facts::kUnbounded;
    Wide product = 0;
    if (!__builtin_mul_overflow(a, b, &product)) return std::clamp(product, -kCap, kCap);
    return (a < 0) == (b < 0) ? kCap : -kCap;
  }

  /// For an exponent from 0 to 63.
  static Wide power_of_two(Wide exponent) { return Wide{1} << exponent; }
  /// `x` with every bit below its highest one set, for an `x` from 0 to 2^64 - 1.
  static Wide all_ones(Wide x) { return (Wide{1} << std::bit_width(static_cast<uint64_t>(x))) - 1; }
};

using WideTransfer = Transfer<WideMath>;
constexpr WideTransfer kSteps;

}  // namespace

Facts Facts::of_type(DType type) { return WideTransfer::of_type(type); }

Facts Facts::of_value(Scalar value) {
  if (is_float(value.dtype())) return {.maybe_nan = value.is_nan(), .dtype = value.dtype()};
  return {.lo = value.as_int(), .hi = value.as_int(), .dtype = value.dtype()};
}

Facts Facts::between(DType type, Wide lo, Wide hi) {
  Facts facts = of_type(type);
  facts.lo = std::max(facts.lo, lo);
  facts.hi = std::min(facts.hi, hi);
  return facts;
}

bool Facts::contains(Scalar value) const {
  if (is_float(dtype)) return maybe_nan || !value.is_nan();
  const Wide x = value.as_int();
  return lo <= x && x <= hi && floor_mod(x, modulus) == remainder;
}

Facts transfer(Op op, DType result, std::span<const Facts> operands) {
  return WideTransfer::transfer(kSteps, op, result, operands);
}

}  // namespace tenet
