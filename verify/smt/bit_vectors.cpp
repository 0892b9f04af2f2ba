// Machine integers as bit-vectors.

#include <algorithm>
#include <array>

#include "verify/smt/theory.h"

namespace tenet::smt {
namespace {

/// The solver turns a division by a power of two into a shift only if it is unsigned.
Exprs signed_division(const z3::expr& a, const z3::expr& b) {
  if (!b.simplify().is_numeral()) return {a / b, z3::srem(a, b)};
  const auto negated_if = [](const z3::expr& condition, const z3::expr& x) {
    return z3::ite(condition, -x, x);
  };
  const z3::expr dividend = negated_if(z3::slt(a, 0), a);
  const z3::expr divisor = negated_if(z3::slt(b, 0), b);
  return {negated_if(z3::slt(a, 0) != z3::slt(b, 0), z3::udiv(dividend, divisor)),
          negated_if(z3::slt(a, 0), z3::urem(dividend, divisor))};
}

/// Five groups of four rounds, with a subkey added before the first and after each.
z3::expr threefry(const z3::expr& counter, const z3::expr& key) {
  constexpr std::array<std::array<unsigned, 4>, 2> kRotations = {{{13, 15, 26, 6}, {17, 29, 16, 24}}};
  Exprs schedule = {key.extract(31, 0), key.extract(63, 32)};
  schedule.push_back(schedule[0] ^ schedule[1] ^ 0x1bd11bda);
  z3::expr first = counter.extract(31, 0) + schedule[0];
  z3::expr second = counter.extract(63, 32) + schedule[1];
  for (int group = 0; group < 5; ++group) {
    for (const unsigned by : kRotations[group % 2]) {
      first = first + second;
      second = z3::concat(second.extract(31 - by, 0), second.extract(31, 32 - by)) ^ first;
    }
    std::ranges::rotate(schedule, schedule.begin() + 1);
    first = first + schedule[0];
    second = second + (schedule[1] + (group + 1));
  }
  return z3::concat(second, first);
}

}  // namespace

z3::expr Theory::divided_bits(Op op, bool has_sign, const z3::expr& a, const z3::expr& b) {
  const z3::expr zero = context_.bv_val(0, a.get_sort().bv_size());
  const Exprs parts = encoding_.opaque_products && !b.simplify().is_numeral()
                          ? opaque_division(a, b, has_sign)
                      : has_sign ? signed_division(a, b)
                                 : Exprs{z3::udiv(a, b), z3::urem(a, b)};
  z3::expr quotient = parts[0];
  z3::expr remainder = parts[1];
  if (has_sign && (op == Op::FloorDiv || op == Op::FloorMod)) {
    const z3::expr rounded_up = remainder != zero && z3::slt(a, zero) != z3::slt(b, zero);
    quotient = z3::ite(rounded_up, quotient - 1, quotient);
    remainder = z3::ite(rounded_up, remainder + b, remainder);
  }
  return op == Op::FloorDiv || op == Op::TruncDiv ? z3::ite(b == zero, zero, quotient)
                                                  : z3::ite(b == zero, a, remainder);
}

z3::expr Theory::bit_vector_op(Op op, DType type, const z3::expr& a, const z3::expr& b) {
  const unsigned width = bit_width(type);
  const bool sign = is_signed(type);
  const auto less = [&](const z3::expr& x, const z3::expr& y) {
    return sign ? z3::slt(x, y) : z3::ult(x, y);
  };
  const auto doubled = [&](const z3::expr& x) { return sign ? z3::sext(x, width) : z3::zext(x, width); };
  const auto low_half = [](const z3::expr& x) { return z3::sext(x.extract(15, 0), 16); };
  switch (op) {
    case Op::Neg: return -a;
    case Op::Abs: return z3::ite(less(a, context_.bv_val(0, width)), -a, a);
    case Op::Not: return ~a;
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return encoding_.opaque_products ? opaque_product(a, b) : a * b;
    case Op::MulHi: return (doubled(a) * doubled(b)).extract(2 * width - 1, width);
    case Op::FloorDiv:
    case Op::FloorMod:
    case Op::TruncDiv:
    case Op::TruncMod: return divided_bits(op, sign, a, b);
    case Op::Max: return z3::ite(less(a, b), b, a);
    case Op::Min: return z3::ite(less(a, b), a, b);
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    // The solver's shifts already read the count as unsigned, and shift everything out beyond the width.
    case Op::Shl:
      return encoding_.shifts_as_products
                 ? a * query_.call(fmt::format("power.{}", width), {&b, 1}, b.get_sort())
                 : z3::shl(a, b);
    case Op::Shr: return sign ? z3::ashr(a, b) : z3::lshr(a, b);
    case Op::Threefry: return threefry(a, b);
    case Op::Dot2: return low_half(a) * low_half(b) + z3::ashr(a, 16) * z3::ashr(b, 16);
    case Op::Lt: return less(a, b);
    case Op::Le: return !less(b, a);
    default: fail<InternalError>("the prover has no `{}` on {}", op, type);
  }
}

// Wrapping commutes with + - and *, but the solver does not know it, so only the leaves are converted.
z3::expr Theory::low_bits(const z3::expr& integer, unsigned width) {
  return query_.remember(fmt::format("low {} bits", width), {integer}, [&]() -> Exprs {
    const auto part = [&](unsigned position) { return low_bits(integer.arg(position), width); };
    if (integer.is_ite()) return {z3::ite(integer.arg(0), part(1), part(2))};
    const Z3_decl_kind kind = integer.decl().decl_kind();
    if (kind == Z3_OP_UMINUS) return {-part(0)};
    if (kind == Z3_OP_ADD && integer.num_args() == 2) return {part(0) + part(1)};
    if (kind == Z3_OP_SUB && integer.num_args() == 2) return {part(0) - part(1)};
    if (kind == Z3_OP_MUL && integer.num_args() == 2) return {part(0) * part(1)};
    return {z3::int2bv(width, integer)};
  })[0];
}

z3::expr Theory::bits_of(DType type, const z3::expr& x) {
  return is_mathematical(type) ? low_bits(x, bit_width(type)) : x;
}

z3::expr Theory::from_bits(DType type, const z3::expr& bits) {
  return is_mathematical(type) ? known_reduced(type, z3::bv2int(bits, is_signed(type))) : bits;
}

}  // namespace tenet::smt
