#pragma once

// The transfer functions of ir/analysis/facts.h, written once for any kind of number. ir/analysis/facts.cpp
// runs this text on 128-bit integers, and verify/facts/ runs it on symbolic ones to prove it.

#include <span>

#include "ir/analysis/facts.h"

namespace tenet {

/// Bounds of mathematical integers, in which +-Facts::kUnbounded is no bound.
template <class Number>
struct Interval {
  Number lo = -Facts::kUnbounded;
  Number hi = Facts::kUnbounded;
};

/// value = modulus * k + remainder for some integer k. A modulus of 0 makes it a constant.
template <class Number>
struct Congruence {
  Number modulus = 1;
  Number remainder = 0;
};

/// `Math` supplies a `Number` with + - * and comparisons that give a `Bool`, a `Known` with the fields of
/// Facts, and the primitives that ir/analysis/facts.cpp lists.
///
/// `transfer` and `join` reach the other public functions through `steps`. When the text runs, that is a
/// Transfer. In a proof it stands for their contracts, each of which is proved by itself.
template <class Math>
class Transfer {
 public:
  using Number = Math::Number;
  using Known = Math::Known;
  using Bounds = Interval<Number>;
  using Residue = Congruence<Number>;

  template <class Steps>
  static Known transfer(Steps& steps, Op op, DType result, std::span<const Known> operands) {
    const Known& a = operands.front();
    const Known& b = operands.back();
    if (op == Op::Where) return a.lo == 1 ? operands[1] : a.hi == 0 ? b : join(steps, operands[1], b);
    if (has_flag(op, Comparison)) return comparison(steps, op, a, b);
    if (is_float(result)) return {.maybe_nan = may_give_nan(op, a, b), .dtype = result};
    if (is_float(a.dtype)) return of_type(result);
    if (op == Op::Cast && result == DType::Bool)
      return comparison(steps, Op::Ne, a, {.lo = 0, .hi = 0, .dtype = a.dtype});
    const Bounds bounds = exact_bounds(steps, op, result, {a.lo, a.hi}, {b.lo, b.hi});
    const Residue first = steps.residue_of(a);
    return steps.wrapped(result, bounds, steps.exact_residue(op, first, steps.residue_of(b)));
  }

  template <class Steps>
  static Known join(Steps& steps, const Known& a, const Known& b) {
    if (is_float(a.dtype)) return a.maybe_nan ? a : b;
    const Residue first = steps.residue_of(a);
    return steps.wrapped(a.dtype, {Math::min(a.lo, b.lo), Math::max(a.hi, b.hi)},
                         steps.shared_residue(first, steps.residue_of(b)));
  }

  static Bounds product(const Bounds& a, const Bounds& b) {
    return widened(
        corners(a, b, [](const Number& x, const Number& y) { return Math::capped_product(x, y); }));
  }

  /// Of the products of machine integers, shifted down by `width`.
  static Bounds high_product(const Bounds& a, const Bounds& b, int width) {
    if (a.hi > INT64_MAX && b.hi > INT64_MAX) return {};
    const Bounds whole = corners(a, b, [](const Number& x, const Number& y) { return x * y; });
    return widened(
        {Math::floor_div(whole.lo, Wide{1} << width), Math::floor_div(whole.hi, Wide{1} << width)});
  }

  static Bounds quotient(const Bounds& a, const Bounds& b, bool floors) {
    if (b.lo <= 0) {
      const Number largest = Math::max(magnitude(a.lo), magnitude(a.hi));
      return {Math::select(a.lo >= 0 && b.lo == 0, 0, -largest), largest};
    }
    const auto divide = [&](const Number& x, const Number& y) {
      return !is_bound(x) ? x : floors ? Math::floor_div(x, y) : Math::trunc_div(x, y);
    };
    const Number lo = divide(a.lo, a.lo < 0 ? b.lo : b.hi);
    return {lo, divide(a.hi, a.hi < 0 ? b.hi : b.lo)};
  }

  static Bounds remainder(const Bounds& a, const Bounds& b, bool floors) {
    if (b.lo <= 0) {
      const Bounds toward_zero = {Math::min(a.lo, 0), Math::max(a.hi, 0)};
      return floors ? Bounds{Math::min(toward_zero.lo, b.lo), Math::max(toward_zero.hi, b.hi)} : toward_zero;
    }
    const Number largest = Math::select(is_bound(b.hi), b.hi - 1, kUnbounded);
    if (!floors && a.lo < 0) return {Math::max(a.lo, -largest), clamp(a.hi, 0, largest)};
    if (b.lo == b.hi && is_bound(a.lo) && is_bound(a.hi)) {
      const Number least = Math::floor_mod(a.lo, b.lo);
      if (a.hi - a.lo <= largest - least) return {least, least + (a.hi - a.lo)};
    }
    return {0, Math::select(a.lo >= 0, Math::min(a.hi, largest), largest)};
  }

  static Residue residue_of(const Known& x) {
    if (x.lo == x.hi && magnitude(x.lo) <= Facts::kMaxModulus) return {0, x.lo};
    return {x.modulus, x.remainder};
  }

  /// Of the result before it wraps.
  static Residue exact_residue(Op op, const Residue& a, const Residue& b) {
    switch (op) {
      case Op::Cast: return a;
      case Op::Neg: return {a.modulus, -a.remainder};
      case Op::Add: return {Math::gcd(a.modulus, b.modulus), a.remainder + b.remainder};
      case Op::Sub: return {Math::gcd(a.modulus, b.modulus), a.remainder - b.remainder};
      case Op::Mul:
        return {Math::gcd(a.modulus * b.modulus, Math::gcd(a.modulus * b.remainder, b.modulus * a.remainder)),
                a.remainder * b.remainder};
      case Op::FloorMod:
      case Op::TruncMod: return {Math::gcd(a.modulus, Math::gcd(b.modulus, b.remainder)), a.remainder};
      case Op::FloorDiv:
        if (b.modulus != 0 || b.remainder <= 0 || Math::floor_mod(a.modulus, b.remainder) != 0) return {};
        return {Math::floor_div(a.modulus, b.remainder), Math::floor_div(a.remainder, b.remainder)};
      default: return {};
    }
  }

  /// Of a value that has either.
  static Residue shared_residue(const Residue& a, const Residue& b) {
    return {Math::gcd(Math::gcd(a.modulus, b.modulus), a.remainder - b.remainder), a.remainder};
  }

  static Math::Bool excludes_zero(const Residue& x) { return Math::floor_mod(x.remainder, x.modulus) != 0; }

  /// Wraps exact knowledge to the type, then tightens the bounds to values that have the right remainder.
  static Known wrapped(DType type, const Bounds& bounds, const Residue& residue) {
    Known facts = of_type(type);
    Number modulus = residue.modulus;
    if (type == DType::Index || (bounds.lo >= facts.lo && bounds.hi <= facts.hi)) {
      facts.lo = bounds.lo;
      facts.hi = bounds.hi;
    } else {
      modulus = Math::gcd(modulus, Wide{1} << (bit_width(type) < 62 ? bit_width(type) : 62));
    }
    if (modulus <= 1 || modulus > Facts::kMaxModulus) return facts;
    const Number remainder = Math::floor_mod(residue.remainder, modulus);
    facts.modulus = Math::to_int64(modulus);
    facts.remainder = Math::to_int64(remainder);
    if (is_bound(facts.lo) && is_bound(facts.hi)) {
      facts.lo = facts.lo + Math::floor_mod(remainder - facts.lo, modulus);
      facts.hi = facts.hi - Math::floor_mod(facts.hi - remainder, modulus);
    }
    return facts;
  }

  static Known of_type(DType type) {
    if (type == DType::Bool || is_machine_int(type))
      return {.lo = min_value(type), .hi = max_value(type), .dtype = type};
    return {.maybe_nan = is_float(type), .dtype = type};
  }

 private:
  static constexpr Wide kUnbounded = Facts::kUnbounded;

  static Number magnitude(const Number& x) { return Math::max(x, -x); }
  static auto is_bound(const Number& x) { return -kUnbounded < x && x < kUnbounded; }
  static Number clamp(const Number& x, const Number& lo, const Number& hi) {
    return Math::min(Math::max(x, lo), hi);
  }

  static Bounds widened(const Bounds& x) {
    return {clamp(x.lo, -kUnbounded, kUnbounded - 1), clamp(x.hi, -kUnbounded + 1, kUnbounded)};
  }

  static Bounds corners(const Bounds& a, const Bounds& b, const auto& combine) {
    const Number p = combine(a.lo, b.lo);
    const Number q = combine(a.lo, b.hi);
    const Number r = combine(a.hi, b.lo);
    const Number s = combine(a.hi, b.hi);
    return {Math::min(Math::min(p, q), Math::min(r, s)), Math::max(Math::max(p, q), Math::max(r, s))};
  }

  static Bounds negated(const Bounds& x) { return {-x.hi, -x.lo}; }

  static Bounds sum(const Bounds& a, const Bounds& b) {
    return widened({Math::select(is_bound(a.lo) && is_bound(b.lo), a.lo + b.lo, -kUnbounded),
                    Math::select(is_bound(a.hi) && is_bound(b.hi), a.hi + b.hi, kUnbounded)});
  }

  static Bounds bitwise(Op op, const Bounds& a, const Bounds& b) {
    if (op == Op::And && (a.lo >= 0 || b.lo >= 0)) {
      return {Math::select(a.lo == 1 && a.hi == 1 && b.lo == 1 && b.hi == 1, 1, 0),
              Math::min(Math::select(a.lo >= 0, a.hi, b.hi), Math::select(b.lo >= 0, b.hi, a.hi))};
    }
    if (a.lo < 0 || b.lo < 0) return {};
    return {op == Op::Or ? Math::max(a.lo, b.lo) : 0, Math::all_ones(Math::max(a.hi, b.hi))};
  }

  /// Of the result before it wraps.
  template <class Steps>
  static Bounds exact_bounds(Steps& steps, Op op, DType type, const Bounds& a, const Bounds& b) {
    const auto is_plain_shift = [&] { return b.lo >= 0 && b.hi < bit_width(type); };
    const auto powers = [&] { return Bounds{Math::power_of_two(b.lo), Math::power_of_two(b.hi)}; };
    switch (op) {
      case Op::Cast: return a;
      case Op::Neg: return negated(a);
      case Op::Abs: return {Math::max(0, Math::max(a.lo, -a.hi)), Math::max(a.hi, -a.lo)};
      case Op::Not: {
        const Wide all_ones = is_signed(type) ? -1 : max_value(type);
        return sum(negated(a), {all_ones, all_ones});
      }
      case Op::Add: return sum(a, b);
      case Op::Sub: return sum(a, negated(b));
      case Op::Mul: return steps.product(a, b);
      case Op::MulHi: return steps.high_product(a, b, bit_width(type));
      case Op::FloorDiv:
      case Op::TruncDiv: return steps.quotient(a, b, op == Op::FloorDiv);
      case Op::FloorMod:
      case Op::TruncMod: return steps.remainder(a, b, op == Op::FloorMod);
      case Op::Max: return {Math::max(a.lo, b.lo), Math::max(a.hi, b.hi)};
      case Op::Min: return {Math::min(a.lo, b.lo), Math::min(a.hi, b.hi)};
      case Op::And:
      case Op::Or:
      case Op::Xor: return bitwise(op, a, b);
      case Op::Shl: return is_plain_shift() ? steps.product(a, powers()) : Bounds{};
      case Op::Shr:
        return is_plain_shift() ? steps.quotient(a, powers(), true)
                                : Bounds{Math::min(a.lo, 0), Math::max(a.hi, 0)};
      default: return {};
    }
  }

  static Known verdict(const auto& always, const auto& never) {
    return {.lo = Math::select(always, 1, 0), .hi = Math::select(never, 0, 1), .dtype = DType::Bool};
  }

  template <class Steps>
  static Known comparison(Steps& steps, Op op, const Known& a, const Known& b) {
    if (is_float(a.dtype)) return of_type(DType::Bool);
    if (op == Op::Lt) return verdict(a.hi < b.lo, a.lo >= b.hi);
    if (op == Op::Le) return verdict(a.hi <= b.lo, a.lo > b.hi);
    const Residue first = steps.residue_of(a);
    const Residue difference = steps.exact_residue(Op::Sub, first, steps.residue_of(b));
    const auto same = a.lo == a.hi && b.lo == b.hi && a.lo == b.lo;
    const auto apart = a.hi < b.lo || b.hi < a.lo || steps.excludes_zero(difference);
    return op == Op::Eq ? verdict(same, apart) : verdict(apart, same);
  }

  static bool may_give_nan(Op op, const Known& a, const Known& b) {
    switch (op) {
      case Op::Cast:
      case Op::Neg:
      case Op::Abs:
      case Op::Floor:
      case Op::Ceil:
      case Op::Trunc:
      case Op::Round:
      case Op::Max:
      case Op::Min: return a.maybe_nan || b.maybe_nan;
      default: return true;
    }
  }
};

}  // namespace tenet
