// IEEE 754 arithmetic.

#include <cmath>

#include "verify/smt/theory.h"

namespace tenet::smt {
namespace {

using RoundingMode = Z3_ast (*)(Z3_context);

z3::expr mode(z3::context& context, RoundingMode make) { return checked(context, make(context)); }

z3::expr extreme(Op op, const z3::expr& a, const z3::expr& b) {
  const z3::expr is_negative = checked(a.ctx(), Z3_mk_fpa_is_negative(a.ctx(), a));
  const z3::expr a_is_less = a < b || (z3::fp_eq(a, b) && is_negative);
  const z3::expr ordered = op == Op::Max ? z3::ite(a_is_less, b, a) : z3::ite(a_is_less, a, b);
  return z3::ite(a.mk_is_nan(), a, z3::ite(b.mk_is_nan(), b, ordered));
}

/// Whether it is a choice between some value and a constant.
bool is_masked(const z3::expr& x) { return x.is_ite() && Z3_is_numeral_ast(x.ctx(), x.arg(2)); }

bool is_made_by(const z3::expr& x, Z3_decl_kind kind) { return x.is_app() && x.decl().decl_kind() == kind; }
bool is_negation(const z3::expr& x) { return is_made_by(x, Z3_OP_FPA_NEG); }

}  // namespace

z3::expr Theory::float_op(Op op, DType type, const Exprs& operands) {
  const z3::expr& a = operands.front();
  const z3::expr& b = operands.back();
  switch (op) {
    case Op::Neg: return -a;
    case Op::Abs: return checked(context_, Z3_mk_fpa_abs(context_, a));
    case Op::Max:
    case Op::Min: return extreme(op, a, b);
    case Op::Lt: return a < b;
    case Op::Le: return a <= b;
    case Op::Eq: return z3::fp_eq(a, b);
    default: break;
  }
  const auto is = [&](const z3::expr& x, double value) {
    return z3::eq(x, literal(Scalar::from_double(type, value)));
  };
  if ((op == Op::Mul || op == Op::Fma) && is_negation(a) && is_negation(operands[1])) {
    Exprs plain = operands;
    for (z3::expr& factor : std::span(plain).first(2)) factor = factor.arg(0);
    return float_op(op, type, plain);
  }
  if (op == Op::Mul && (is(a, 1) || is(b, 1))) return is(a, 1) ? b : a;
  if (op == Op::Fma) {
    // With nothing to multiply by or nothing to add, its one rounding is that of the other op.
    if (is(b, -0.0)) return float_op(Op::Mul, type, {a, operands[1]});
    if (is(a, 1) || is(operands[1], 1)) return float_op(Op::Add, type, {is(a, 1) ? operands[1] : a, b});
  }
  const z3::expr nearest = mode(context_, Z3_mk_fpa_rne);
  if (op == Op::Mul && is_masked(a) && is_masked(b) && z3::eq(a.arg(0), b.arg(0))) {
    // The constants' product is worked out, which an unknown function would leave open.
    const z3::expr idle = checked(context_, Z3_mk_fpa_mul(context_, nearest, a.arg(2), b.arg(2))).simplify();
    return z3::ite(a.arg(0), float_op(op, type, {a.arg(1), b.arg(1)}), idle);
  }
  if (encoding_.opaque_floats || has_flag(op, Transcendental)) return opaque(op, type, type, operands);

  const auto whole = [&](RoundingMode direction) {
    return checked(context_, Z3_mk_fpa_round_to_integral(context_, mode(context_, direction), a));
  };
  switch (op) {
    case Op::Floor: return whole(Z3_mk_fpa_rtn);
    case Op::Ceil: return whole(Z3_mk_fpa_rtp);
    case Op::Trunc: return whole(Z3_mk_fpa_rtz);
    case Op::Round: return whole(Z3_mk_fpa_rne);
    case Op::Sqrt: return checked(context_, Z3_mk_fpa_sqrt(context_, nearest, a));
    case Op::Add: return checked(context_, Z3_mk_fpa_add(context_, nearest, a, b));
    case Op::Sub: return checked(context_, Z3_mk_fpa_sub(context_, nearest, a, b));
    case Op::Mul: return checked(context_, Z3_mk_fpa_mul(context_, nearest, a, b));
    case Op::Div: return checked(context_, Z3_mk_fpa_div(context_, nearest, a, b));
    case Op::Fma: return checked(context_, Z3_mk_fpa_fma(context_, nearest, a, operands[1], b));
    default: fail<InternalError>("the prover has no `{}` on {}", op, type);
  }
}

z3::expr Theory::float_cast(DType from, DType to, const z3::expr& x) {
  // Widening keeps an integer's value.
  if (const bool has_sign = is_made_by(x, Z3_OP_SIGN_EXT);
      has_sign ? is_signed(from) : is_made_by(x, Z3_OP_ZERO_EXT))
    return float_cast(integer_type(static_cast<int>(x.arg(0).get_sort().bv_size()), has_sign), to, x.arg(0));
  if (encoding_.opaque_floats) {
    const z3::expr value = opaque(Op::Cast, from, to, {is_mathematical(from) ? reduced(from, x) : x});
    if (from != DType::Index) return value;
    // Counting is exact while the significand holds the count. The solver can prove that of a machine
    // integer, as a test does, but not of an unbounded one.
    const auto plus = [&](int step) {
      return opaque(Op::Add, to, to, {value, literal(Scalar::from_int(to, step))});
    };
    query_.define(z3::implies(0 <= x && x < number(Wide{2} << fraction_bits(to)),
                              plus(0) == value && plus(1) == opaque(Op::Cast, from, to, {x + 1})));
    return value;
  }
  if (!is_float(to)) return float_to_integer(from, to, x);
  if (from == DType::Index) {
    // The solver cannot round an unbounded integer, and no index beyond 64 bits is ever computed.
    const z3::expr fits = number(INT64_MIN) <= x && x <= number(INT64_MAX);
    return z3::ite(fits, float_cast(DType::I64, to, cast(from, DType::I64, x)),
                   opaque(Op::Cast, from, to, {x}));
  }
  const z3::expr nearest = mode(context_, Z3_mk_fpa_rne);
  if (is_float(from)) return checked(context_, Z3_mk_fpa_to_fp_float(context_, nearest, x, sort(to)));
  const auto convert = is_signed(from) ? Z3_mk_fpa_to_fp_signed : Z3_mk_fpa_to_fp_unsigned;
  return checked(context_, convert(context_, nearest, bits_of(from, x), sort(to)));
}

z3::expr Theory::float_to_integer(DType from, DType to, const z3::expr& x) {
  const unsigned width = bit_width(to);
  const z3::expr zero = context_.bv_val(0, width);
  const z3::expr highest = z3::lshr(~zero, is_signed(to) ? 1 : 0).simplify();
  const z3::expr lowest = is_signed(to) ? (~highest).simplify() : zero;
  // Each bound is zero or a power of two, so it is exact, or else an infinity that only infinity reaches.
  const double limit = std::ldexp(1, bit_width(to) - (is_signed(to) ? 1 : 0));
  const z3::expr too_low = x <= literal(Scalar::from_double(from, is_signed(to) ? -limit : 0));
  const z3::expr too_high = x >= literal(Scalar::from_double(from, limit));
  const auto convert = is_signed(to) ? Z3_mk_fpa_to_sbv : Z3_mk_fpa_to_ubv;
  const z3::expr truncated = checked(context_, convert(context_, mode(context_, Z3_mk_fpa_rtz), x, width));
  const z3::expr saturated = z3::ite(too_low, lowest, z3::ite(too_high, highest, truncated));
  return from_bits(to, z3::ite(x.mk_is_nan(), zero, saturated));
}

z3::expr Theory::unknown_fields(const std::string& name, DType type) {
  const auto field = [&](const char* part, int width) {
    return query_.call(name + part, {}, context_.bv_sort(width));
  };
  return z3::fpa_fp(field(".sign", 1), field(".exponent", exponent_bits(type)),
                    field(".fraction", fraction_bits(type)));
}

// The solver leaves the bits of a NaN open.
z3::expr Theory::float_bits(DType type, const z3::expr& x) {
  const uint64_t quiet_nan = ((uint64_t{2} << exponent_bits(type)) - 1) << (fraction_bits(type) - 1);
  const bool has_fields = x.decl().decl_kind() == Z3_OP_FPA_FP;
  const z3::expr bits = has_fields ? z3::concat(x.arg(0), z3::concat(x.arg(1), x.arg(2))) : x.mk_to_ieee_bv();
  return z3::ite(x.mk_is_nan(), context_.bv_val(quiet_nan, bit_width(type)), bits);
}

}  // namespace tenet::smt
