#include "verify/smt/theory.h"

#include <algorithm>
#include <cstdlib>

#include "ir/eval/arithmetic.h"

namespace tenet::smt {

z3::sort Theory::sort(DType type) const {
  if (type == DType::Bool) return context_.bool_sort();
  if (is_mathematical(type)) return context_.int_sort();
  if (is_machine_int(type)) return context_.bv_sort(bit_width(type));
  return over_reals_ ? context_.real_sort() : context_.fpa_sort(exponent_bits(type), fraction_bits(type) + 1);
}

z3::expr Theory::literal(Scalar value) {
  const DType type = value.dtype();
  if (type == DType::Bool) return query_.truth(value.bits() != 0);
  if (is_mathematical(type)) return known_reduced(type, context_.int_val(value.to_string().c_str()));
  if (is_float(type) && over_reals_) return real_literal(value);
  const z3::expr bits = context_.bv_val(fmt::to_string(value.all_bits()).c_str(), bit_width(type));
  return is_float(type) ? bits.mk_from_ieee_bv(sort(type)).simplify() : bits;
}

z3::expr Theory::unknown(const std::string& name, DType type, std::span<const z3::expr> arguments) {
  z3::expr value = query_.call(name, arguments, sort(type));
  if (!is_mathematical(type) || is_reduced(type, value)) return value;
  query_.define(least(type) <= value && value <= greatest(type));
  return known_reduced(type, value);
}

z3::expr Theory::opaque(Op op, DType type, DType result, const Exprs& operands) {
  if (over_reals_ && std::ranges::any_of(operands, is_extended))
    throw Unsupported(fmt::format("`{}` may meet an infinity or a NaN", op));
  const std::string name = fmt::format("{}.{}.{}", op, type, result);
  z3::expr value = unknown(name, result, operands);
  if (op == Op::Add || op == Op::Mul || op == Op::Fma) {
    Exprs swapped = operands;
    std::swap(swapped[0], swapped[1]);
    query_.define(value == unknown(name, result, swapped));
  }
  if (!over_reals_) {
    // Moving an op across a pad turns on its value at zero, which is folded as any constant is.
    const std::vector zeros(operands.size(), Scalar::from_int(type, 0));
    const z3::expr at_zero = unknown(name, result, Exprs(operands.size(), literal(zeros[0])));
    query_.define(at_zero == literal(tenet::apply(op, result, zeros)));
  }
  return value;
}

z3::expr Theory::apply(Op op, DType type, DType result, const Exprs& operands) {
  if (over_reals_ && std::ranges::any_of(operands, is_extended))
    return extended_op(op, type, result, operands);
  const z3::expr& first = operands.front();
  const z3::expr& last = operands.back();
  if (op == Op::Where) {
    const z3::expr chosen = z3::ite(first, operands[1], last);
    const bool fits = is_mathematical(type) && is_reduced(type, operands[1]) && is_reduced(type, last);
    return fits ? known_reduced(type, chosen) : chosen;
  }
  if (op == Op::Cast) return cast(type, result, first);
  if (op == Op::Bitcast) {
    if (!is_float(type) && !is_float(result)) return cast(type, result, first);
    if (over_reals_) throw Unsupported("a real number has no bits");
    const z3::expr bits = is_float(type) ? float_bits(type, first) : bits_of(type, first);
    return is_float(result) ? bits.mk_from_ieee_bv(sort(result)) : from_bits(result, bits);
  }
  if (op == Op::Ne) return !apply(Op::Eq, type, result, operands);
  if (is_float(type)) return over_reals_ ? real_op(op, type, operands) : float_op(op, type, operands);
  if (op == Op::Eq) return same(type, first, last);
  if (type == DType::Bool) return bool_op(op, first, last);
  return is_mathematical(type) ? integer_op(op, type, first, last) : bit_vector_op(op, type, first, last);
}

z3::expr Theory::bool_op(Op op, const z3::expr& a, const z3::expr& b) {
  switch (op) {
    case Op::Not: return !a;
    case Op::And:
    case Op::Min: return a && b;
    case Op::Or:
    case Op::Max: return a || b;
    case Op::Xor: return a != b;
    case Op::Lt: return !a && b;
    case Op::Le: return !a || b;
    default: fail<InternalError>("the prover has no `{}` on bool", op);
  }
}

z3::expr Theory::cast(DType from, DType to, const z3::expr& x) {
  if (from == to) return x;
  if (from == DType::Bool) {
    return apply(Op::Where, to, to, {x, literal(Scalar::from_int(to, 1)), literal(Scalar::from_int(to, 0))});
  }
  if (to == DType::Bool) return apply(Op::Ne, from, to, {x, literal(Scalar::from_int(from, 0))});
  if (is_float(from) || is_float(to)) return over_reals_ ? real_cast(from, to, x) : float_cast(from, to, x);
  if (is_mathematical(from) && is_mathematical(to)) {
    const bool widens = from != DType::Index && (to == DType::Index || bit_width(to) > bit_width(from));
    return widens ? reduced(from, x) : x;
  }
  if (from == DType::Index) return low_bits(x, bit_width(to));
  if (to == DType::Index) return z3::bv2int(x, is_signed(from));
  const int extra = bit_width(to) - bit_width(from);
  if (extra == 0) return x;
  if (extra < 0) return x.extract(bit_width(to) - 1, 0);
  return is_signed(from) ? z3::sext(x, extra) : z3::zext(x, extra);
}

z3::expr Theory::same(DType type, const z3::expr& a, const z3::expr& b) {
  if (over_reals_ && (is_extended(a) || is_extended(b))) return same_extended(a, b);
  if (!is_mathematical(type)) return a == b;
  if (is_reduced(type, a) || is_reduced(type, b)) return reduced(type, a) == reduced(type, b);
  return z3::mod(a - b, power_of_two(bit_width(type))) == 0;
}

std::optional<Scalar> Theory::read(const z3::model& model, DType type, const z3::expr& value) const {
  const auto evaluated = [&](const z3::expr& x) { return model.eval(x, true); };
  if (type == DType::Bool) return Scalar::from_bool(evaluated(value).is_true());
  if (type == DType::Index) {
    int64_t whole = 0;
    return evaluated(value).is_numeral_i64(whole) ? std::optional(Scalar::from_int(type, whole))
                                                  : std::nullopt;
  }
  if (is_float(type) && over_reals_) {
    if (is_extended(value)) return read_extended(model, type, value);
    const z3::expr real = evaluated(value);
    if (!real.is_numeral() && !real.is_algebraic()) return std::nullopt;
    return Scalar::from_double(type, std::strtod(real.get_decimal_string(60).c_str(), nullptr));
  }
  if (is_float(type) && evaluated(value.mk_is_nan()).is_true()) return Scalar::parse(type, "nan");
  const z3::expr bits = is_float(type)          ? evaluated(value).mk_to_ieee_bv()
                        : is_mathematical(type) ? z3::int2bv(bit_width(type), value)
                                                : value;
  std::string digits;
  if (!evaluated(bits).is_numeral(digits)) return std::nullopt;
  return Scalar::from_bits(type,
                           Scalar::parse(integer_type(bit_width(type), false), digits).value().all_bits());
}

}  // namespace tenet::smt
