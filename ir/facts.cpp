#include "ir/facts.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "ir/arithmetic.h"

namespace tenet {
namespace {

constexpr Wide kUnbounded = Facts::kUnbounded;
constexpr int64_t kMaxModulus = int64_t{1} << 62;

Wide magnitude(Wide x) { return x < 0 ? -x : x; }
bool is_bound(Wide x) { return magnitude(x) < kUnbounded; }

/// Bounds of mathematical integers. `lo` is never +unbounded, nor `hi` -unbounded.
struct Interval {
  Wide lo = -kUnbounded;
  Wide hi = kUnbounded;
};

Interval widened(Wide lo, Wide hi) {
  return {std::clamp(lo, -kUnbounded, kUnbounded - 1), std::clamp(hi, -kUnbounded + 1, kUnbounded)};
}

Interval hull(std::initializer_list<Wide> corners) { return widened(std::min(corners), std::max(corners)); }
Interval negated(Interval x) { return {-x.hi, -x.lo}; }

Interval sum(Interval a, Interval b) {
  return widened(is_bound(a.lo) && is_bound(b.lo) ? a.lo + b.lo : -kUnbounded,
                 is_bound(a.hi) && is_bound(b.hi) ? a.hi + b.hi : kUnbounded);
}

Wide saturating_product(Wide a, Wide b) {
  Wide product = 0;
  if (!__builtin_mul_overflow(a, b, &product)) return std::clamp(product, -kUnbounded, kUnbounded);
  return (a < 0) == (b < 0) ? kUnbounded : -kUnbounded;
}

Interval product(Interval a, Interval b) {
  return hull({saturating_product(a.lo, b.lo), saturating_product(a.lo, b.hi), saturating_product(a.hi, b.lo),
               saturating_product(a.hi, b.hi)});
}

Interval quotient(Interval a, Interval b, bool floors) {
  if (b.lo <= 0) {
    const Wide largest = std::max(magnitude(a.lo), magnitude(a.hi));
    return {a.lo >= 0 && b.lo == 0 ? 0 : -largest, largest};
  }
  const auto divide = [&](Wide x, Wide y) { return !is_bound(x) ? x : floors ? floor_div(x, y) : x / y; };
  return hull({divide(a.lo, b.lo), divide(a.lo, b.hi), divide(a.hi, b.lo), divide(a.hi, b.hi)});
}

Interval remainder(Interval a, Interval b, bool floors) {
  const Wide largest = is_bound(b.hi) ? b.hi - 1 : kUnbounded;
  if (b.lo <= 0) return floors ? hull({0, a.lo, a.hi, b.lo, b.hi}) : hull({0, a.lo, a.hi});
  if (!floors && a.lo < 0) return {std::max(a.lo, -largest), std::clamp<Wide>(a.hi, 0, largest)};
  if (b.lo == b.hi && is_bound(a.lo) && is_bound(a.hi) && floor_div(a.lo, b.lo) == floor_div(a.hi, b.lo)) {
    return {floor_mod(a.lo, b.lo), floor_mod(a.hi, b.lo)};
  }
  return {0, a.lo >= 0 ? std::min(a.hi, largest) : largest};
}

Interval bitwise(Op op, Interval a, Interval b) {
  if (op == Op::And && (a.lo >= 0 || b.lo >= 0)) {
    const bool single_bits = a.lo == 1 && a.hi == 1 && b.lo == 1 && b.hi == 1;
    return {single_bits ? 1 : 0, std::min(a.lo >= 0 ? a.hi : b.hi, b.lo >= 0 ? b.hi : a.hi)};
  }
  if (a.lo < 0 || b.lo < 0) return {};
  const Wide all_ones = (Wide{1} << std::bit_width(static_cast<uint64_t>(a.hi | b.hi))) - 1;
  return {op == Op::Or ? std::max(a.lo, b.lo) : 0, all_ones};
}

/// Bounds of the result before it wraps.
Interval exact_interval(Op op, DType type, Interval a, Interval b) {
  const bool plain_shift = b.lo >= 0 && b.hi < bit_width(type);
  const auto powers = [&] { return Interval{Wide{1} << b.lo, Wide{1} << b.hi}; };
  switch (op) {
    case Op::Cast: return a;
    case Op::Neg: return negated(a);
    case Op::Abs: return {std::max({Wide{0}, a.lo, -a.hi}), std::max(a.hi, -a.lo)};
    case Op::Not: return sum(negated(a), is_signed(type) ? Interval{-1, -1} : hull({max_value(type)}));
    case Op::Add: return sum(a, b);
    case Op::Sub: return sum(a, negated(b));
    case Op::Mul: return product(a, b);
    case Op::FloorDiv:
    case Op::TruncDiv: return quotient(a, b, op == Op::FloorDiv);
    case Op::FloorMod:
    case Op::TruncMod: return remainder(a, b, op == Op::FloorMod);
    case Op::Max: return {std::max(a.lo, b.lo), std::max(a.hi, b.hi)};
    case Op::Min: return {std::min(a.lo, b.lo), std::min(a.hi, b.hi)};
    case Op::And:
    case Op::Or:
    case Op::Xor: return bitwise(op, a, b);
    case Op::Shl: return plain_shift ? product(a, powers()) : Interval{};
    case Op::Shr: return plain_shift ? quotient(a, powers(), true) : hull({0, a.lo, a.hi});
    default: return {};
  }
}

/// value = modulus * k + remainder for some integer k. A modulus of 0 makes it a constant.
struct Congruence {
  Wide modulus = 1;
  Wide remainder = 0;
};

Congruence congruence_of(const Facts& x) {
  if (x.is_point() && magnitude(x.lo) <= kMaxModulus) return {0, x.lo};
  return {x.modulus, x.remainder};
}

Wide gcd(Wide a, Wide b) { return std::gcd(a, b); }

/// The congruence of the result before it wraps.
Congruence exact_congruence(Op op, Congruence a, Congruence b) {
  switch (op) {
    case Op::Cast: return a;
    case Op::Neg: return {a.modulus, -a.remainder};
    case Op::Add: return {gcd(a.modulus, b.modulus), a.remainder + b.remainder};
    case Op::Sub: return {gcd(a.modulus, b.modulus), a.remainder - b.remainder};
    case Op::Mul:
      return {gcd(a.modulus * b.modulus, gcd(a.modulus * b.remainder, b.modulus * a.remainder)),
              a.remainder * b.remainder};
    case Op::FloorMod:
    case Op::TruncMod: return {gcd(a.modulus, gcd(b.modulus, b.remainder)), a.remainder};
    case Op::FloorDiv:
      if (b.modulus != 0 || b.remainder <= 0 || a.modulus % b.remainder != 0) return {};
      return {a.modulus / b.remainder, floor_div(a.remainder, b.remainder)};
    default: return {};
  }
}

/// Wraps exact knowledge to the type, then tightens the bounds to values that have the right remainder.
Facts wrapped(DType type, Interval bounds, Congruence congruence) {
  Facts facts = Facts::of_type(type);
  if (type == DType::Index || (bounds.lo >= facts.lo && bounds.hi <= facts.hi)) {
    facts.lo = bounds.lo;
    facts.hi = bounds.hi;
  } else {
    congruence.modulus = gcd(congruence.modulus, Wide{1} << std::min(bit_width(type), 62));
  }
  if (congruence.modulus <= 1 || congruence.modulus > kMaxModulus) return facts;
  facts.modulus = static_cast<int64_t>(congruence.modulus);
  facts.remainder = static_cast<int64_t>(floor_mod(congruence.remainder, congruence.modulus));
  if (is_bound(facts.lo) && is_bound(facts.hi)) {
    facts.lo += floor_mod(facts.remainder - facts.lo, facts.modulus);
    facts.hi -= floor_mod(facts.hi - facts.remainder, facts.modulus);
  }
  return facts;
}

Facts comparison(Op op, const Facts& a, const Facts& b) {
  const auto verdict = [](bool always, bool never) {
    return Facts::between(DType::Bool, always ? 1 : 0, never ? 0 : 1);
  };
  if (is_float(a.dtype)) return verdict(false, false);
  if (op == Op::Lt) return verdict(a.hi < b.lo, a.lo >= b.hi);
  if (op == Op::Le) return verdict(a.hi <= b.lo, a.lo > b.hi);
  const Congruence difference = exact_congruence(Op::Sub, congruence_of(a), congruence_of(b));
  const bool same = a.is_point() && b.is_point() && a.lo == b.lo;
  const bool apart = a.hi < b.lo || b.hi < a.lo || floor_mod(difference.remainder, difference.modulus) != 0;
  return op == Op::Eq ? verdict(same, apart) : verdict(apart, same);
}

bool may_give_nan(Op op, std::span<const Facts> operands) {
  switch (op) {
    case Op::Cast:
    case Op::Neg:
    case Op::Abs:
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc:
    case Op::Round:
    case Op::Max:
    case Op::Min: return std::ranges::any_of(operands, &Facts::maybe_nan);
    default: return true;
  }
}

}  // namespace

Facts Facts::of_type(DType type) {
  if (type == DType::Bool || is_machine_int(type)) {
    return {.lo = min_value(type), .hi = max_value(type), .dtype = type};
  }
  return {.maybe_nan = is_float(type), .dtype = type};
}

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
  const Facts& a = operands.front();
  const Facts& b = operands.back();
  if (op == Op::Where) return a.is_true() ? operands[1] : a.is_false() ? b : join(operands[1], b);
  if (has_flag(op, Comparison)) return comparison(op, a, b);
  if (is_float(result)) return {.maybe_nan = may_give_nan(op, operands), .dtype = result};
  if (is_float(a.dtype)) return Facts::of_type(result);
  if (op == Op::Cast && result == DType::Bool) {
    return comparison(Op::Ne, a, Facts::between(a.dtype, 0, 0));
  }
  return wrapped(result, exact_interval(op, result, {a.lo, a.hi}, {b.lo, b.hi}),
                 exact_congruence(op, congruence_of(a), congruence_of(b)));
}

Facts join(const Facts& a, const Facts& b) {
  if (is_float(a.dtype)) return a.maybe_nan ? a : b;
  const Congruence x = congruence_of(a);
  const Congruence y = congruence_of(b);
  return wrapped(a.dtype, {std::min(a.lo, b.lo), std::max(a.hi, b.hi)},
                 {gcd(gcd(x.modulus, y.modulus), x.remainder - y.remainder), x.remainder});
}

}  // namespace tenet
