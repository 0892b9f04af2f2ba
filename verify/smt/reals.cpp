// Floats as real numbers, for the licences that ignore rounding.

#include <algorithm>
#include <bit>
#include <cmath>

#include "verify/smt/theory.h"

namespace tenet::smt {
namespace {

constexpr size_t kMaxRelatedExponents = 24;
constexpr size_t kFewExponents = 4;

z3::expr floor_of(const z3::expr& x) { return z3::to_real(checked(x.ctx(), Z3_mk_real2int(x.ctx(), x))); }
z3::expr ceiling_of(const z3::expr& x) { return -floor_of(-x); }

z3::expr nearest_even(const z3::expr& x) {
  const z3::expr raised = x + x.ctx().real_val(1, 2);
  const z3::expr up = floor_of(raised);
  return z3::ite(up == raised && !z3::is_int(up / 2), up - 1, up);
}

/// What `power` is at the exponents that have a cheaper form.
z3::expr small_powers(const z3::expr& base, const z3::expr& exponent, const z3::expr& power) {
  return z3::implies(exponent == 0 || base == 1, power == 1) && z3::implies(exponent == 1, power == base) &&
         z3::implies(exponent == 2, power == base * base) &&
         z3::implies(exponent == 3, power == base * base * base) &&
         z3::implies(exponent == -1 && base != 0, power * base == 1) &&
         z3::implies(2 * exponent == 1 && base >= 0, power >= 0 && power * power == base) &&
         z3::implies(2 * exponent == -1 && base > 0, power > 0 && power * power * base == 1);
}

}  // namespace

z3::expr Theory::real_literal(Scalar value) {
  if (!std::isfinite(value.as_double())) return extended_literal(value);
  const z3::expr bits = context_.bv_val(std::bit_cast<uint64_t>(value.as_double()), 64);
  return checked(context_, Z3_mk_fpa_to_real(context_, bits.mk_from_ieee_bv(context_.fpa_sort<64>())))
      .simplify();
}

z3::expr Theory::outside_domain(Op op, const Exprs& operands) {
  if (std::ranges::any_of(operands, is_extended)) {
    Exprs reals;
    z3::expr meets_nan = query_.truth(false);
    for (const z3::expr& operand : operands) {
      reals.push_back(real_part(operand));
      meets_nan = either(meets_nan, is_nan(operand));
    }
    const z3::expr outside = outside_domain(op, reals);
    return outside.is_false() ? outside : outside && !meets_nan;
  }
  switch (op) {
    case Op::Div: return operands[1] == 0;
    case Op::Sqrt: return operands[0] < 0;
    case Op::Log: return operands[0] <= 0;
    case Op::Pow:
      return (operands[0] == 0 && operands[1] < 0) || (operands[0] < 0 && !z3::is_int(operands[1]));
    default: return query_.truth(false);
  }
}

z3::expr Theory::real_op(Op op, DType type, const Exprs& operands) {
  const z3::expr& a = operands.front();
  const z3::expr& b = operands.back();
  switch (op) {
    case Op::Neg: return -a;
    case Op::Abs: return z3::ite(a < 0, -a, a);
    case Op::Floor: return floor_of(a);
    case Op::Ceil: return ceiling_of(a);
    case Op::Trunc: return z3::ite(a < 0, ceiling_of(a), floor_of(a));
    case Op::Round: return nearest_even(a);
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Fma: return a * operands[1] + b;
    case Op::Max: return z3::ite(a < b, b, a);
    case Op::Min: return z3::ite(a < b, a, b);
    case Op::Lt: return a < b;
    case Op::Le: return a <= b;
    case Op::Eq: return a == b;
    case Op::Exp: return exponential(a);
    default: break;
  }
  z3::expr value = opaque(op, type, type, operands);
  if (op == Op::Sqrt) query_.define(z3::implies(a >= 0, value >= 0 && value * value == a));
  if (op == Op::Log) query_.define(z3::implies(a > 0, exponential(value) == a));
  if (op == Op::Pow) query_.define(small_powers(a, b, value));
  return value;
}

z3::expr Theory::real_cast(DType from, DType to, const z3::expr& x) {
  if (!is_float(from)) return z3::to_real(cast(from, DType::Index, x));
  // A cast that does not widen is there in order to round, so no licence lets the proof ignore it.
  const bool is_exact = is_float(to) && bit_width(to) > bit_width(from);
  return is_exact ? x : opaque(Op::Cast, from, to, {x});
}

z3::expr Theory::exponential(const z3::expr& x) {
  return query_.remember("exp", {x}, [&] {
    const z3::expr value = query_.call("exp.real", {&x, 1}, context_.real_sort());
    query_.define(value > 0 && (x == 0) == (value == 1) && (x < 0) == (value < 1));
    exponents_.push_back(x);
    return Exprs{value};
  })[0];
}

// Instances of the laws at the arguments that occur, since the solver does badly with quantified ones.
// It does badly with many products too, so with many arguments, exp(a + b) is related to exp(a) * exp(b)
// only where the simplifier can see that it is that sum.
void Theory::add_exponential_laws() {
  const Exprs known(exponents_.begin(),
                    exponents_.begin() + std::min(exponents_.size(), kMaxRelatedExponents));
  const bool are_few = known.size() <= kFewExponents;
  for (size_t i = 0; i < known.size(); ++i) {
    for (size_t j = i; j < known.size(); ++j) {
      const z3::expr& a = known[i];
      const z3::expr& b = known[j];
      const auto relate = [&](const z3::expr& sum, const z3::expr& power) {
        const z3::expr is_sum = (a + b - sum).simplify() == 0;
        if (!are_few && !is_sum.simplify().is_true()) return;
        query_.define(z3::implies(is_sum, exponential(a) * exponential(b) == power));
      };
      relate(context_.real_val(0), context_.real_val(1));
      for (const z3::expr& sum : known) relate(sum, exponential(sum));
      if (are_few)
        query_.define((a < b) == (exponential(a) < exponential(b)) &&
                      (b < a) == (exponential(b) < exponential(a)));
    }
  }
}

}  // namespace tenet::smt
