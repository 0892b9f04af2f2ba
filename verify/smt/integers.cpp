// `index`, and machine integers as mathematical integers that wrap.

#include "verify/smt/theory.h"

namespace tenet::smt {
namespace {

std::string range_topic(DType type) { return fmt::format("fits in {}", type); }

}  // namespace

z3::expr Theory::number(Wide value) const { return context_.int_val(fmt::format("{}", value).c_str()); }

z3::expr Theory::power_of_two(int exponent) const {
  if (exponent < kMaxIntegerWidth - 1) return number(Wide{1} << exponent);
  return (power_of_two(exponent - 2) * 4).simplify();
}

z3::expr Theory::least(DType type) const { return number(min_value(type)); }

z3::expr Theory::greatest(DType type) const {
  return (power_of_two(bit_width(type) - (is_signed(type) ? 1 : 0)) - 1).simplify();
}

bool Theory::is_reduced(DType type, const z3::expr& x) const {
  return type == DType::Index || query_.remembers(range_topic(type), {x});
}

z3::expr Theory::known_reduced(DType type, const z3::expr& x) {
  if (type != DType::Index) query_.remember(range_topic(type), {x}, [] { return Exprs(); });
  return x;
}

z3::expr Theory::reduced(DType type, const z3::expr& x) {
  if (is_reduced(type, x)) return x;
  const z3::expr wrapped = z3::mod(x - least(type), power_of_two(bit_width(type))) + least(type);
  // The first branch is redundant, but it lets the solver pass over the `mod` where nothing overflows.
  return known_reduced(type, z3::ite(least(type) <= x && x <= greatest(type), x, wrapped));
}

z3::expr Theory::integer_op(Op op, DType type, const z3::expr& a, const z3::expr& b) {
  switch (op) {
    case Op::Neg: return -a;
    case Op::Not: return -a - 1;
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::Dot2:
    case Op::Threefry: return from_bits(type, bit_vector_op(op, type, bits_of(type, a), bits_of(type, b)));
    default: break;
  }
  const z3::expr x = reduced(type, a);
  const z3::expr y = reduced(type, b);
  switch (op) {
    case Op::Abs: return z3::ite(x < 0, -x, x);
    case Op::Lt: return x < y;
    case Op::Le: return x <= y;
    case Op::Max: return known_reduced(type, z3::ite(x < y, y, x));
    case Op::Min: return known_reduced(type, z3::ite(x < y, x, y));
    case Op::MulHi: return known_reduced(type, divided(x * y, power_of_two(bit_width(type)), true)[0]);
    case Op::Shl:
    case Op::Shr: return integer_shift(op, type, x, y);
    case Op::FloorMod:
    case Op::TruncMod: return known_reduced(type, divided(x, y, op == Op::FloorMod)[1]);
    case Op::FloorDiv:
    case Op::TruncDiv: {
      // Only the least signed integer, divided by -1, overflows.
      const z3::expr quotient = divided(x, y, op == Op::FloorDiv)[0];
      return is_unsigned(type) ? known_reduced(type, quotient) : quotient;
    }
    default: fail<InternalError>("the prover has no `{}` on {}", op, type);
  }
}

z3::expr Theory::integer_shift(Op op, DType type, const z3::expr& x, const z3::expr& count) {
  // The solver's `/` rounds down when the divisor is positive.
  const auto shifted = [&](int by) { return op == Op::Shl ? x * power_of_two(by) : x / power_of_two(by); };
  z3::expr result = shifted(bit_width(type));
  for (int by = bit_width(type) - 1; by >= 0; --by) result = z3::ite(count == by, shifted(by), result);
  return op == Op::Shr ? known_reduced(type, result) : result;
}

/// The quotient and the remainder.
Exprs Theory::divided(const z3::expr& a, const z3::expr& b, bool floors) {
  if (encoding_.division == Encoding::Division::Euclidean) {
    // The solver's quotient leaves a remainder that is never negative.
    const z3::expr euclidean = a / b;
    const z3::expr is_right = (floors ? b > 0 : a >= 0) || a == b * euclidean;
    const z3::expr corrected = z3::ite(b > 0, euclidean + 1, euclidean - 1);
    const z3::expr quotient = z3::ite(b == 0, query_.integer(0), z3::ite(is_right, euclidean, corrected));
    return {quotient, a - b * quotient};
  }
  return query_.remember(floors ? "floor" : "trunc", {a, b}, [&] {
    const z3::expr q = query_.fresh("q", context_.int_sort());
    const z3::expr r = query_.fresh("r", context_.int_sort());
    Exprs laws = {a == q * b + r, z3::implies(b == 0, q == 0)};
    if (floors) {
      laws.push_back(z3::implies(b > 0, 0 <= r && r < b));
      laws.push_back(z3::implies(b < 0, b < r && r <= 0));
    } else {
      laws.push_back(z3::implies(b > 0, -b < r && r < b));
      laws.push_back(z3::implies(b < 0, b < r && r < -b));
      laws.push_back(z3::ite(a >= 0, r >= 0, r <= 0));
    }
    query_.define({a, b, q, r, query_.all(laws)});
    return Exprs{q, r};
  });
}

}  // namespace tenet::smt
