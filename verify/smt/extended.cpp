// What a proof over the reals still takes from floats: infinities, NaN, and the rounding of constant terms.
//
// Such a float is carried as an application of one marker to its parts, and every op takes that apart again,
// so the solver never sees it.

#include <algorithm>
#include <cmath>

#include "verify/smt/theory.h"

namespace tenet::smt {
namespace {

constexpr const char* kMarker = "extended";

/// An infinity has the sign of `real`, which is then not zero. Of a NaN, `real` means nothing.
struct Extended {
  z3::expr is_nan;
  z3::expr is_infinite;
  z3::expr real;
};

Extended parts_of(const z3::expr& x) {
  if (is_extended(x)) return {x.arg(0), x.arg(1), x.arg(2)};
  return {x.ctx().bool_val(false), x.ctx().bool_val(false), x};
}

z3::expr extended(const z3::expr& is_nan, const z3::expr& is_infinite, const z3::expr& real) {
  if ((is_nan || is_infinite).simplify().is_false()) return real;
  z3::context& context = real.ctx();
  const z3::func_decl marker =
      context.function(kMarker, context.bool_sort(), context.bool_sort(), real.get_sort(), real.get_sort());
  return marker(is_nan, is_infinite && !is_nan, real);
}

z3::expr chosen(const z3::expr& condition, const Extended& a, const Extended& b) {
  return extended(z3::ite(condition, a.is_nan, b.is_nan), z3::ite(condition, a.is_infinite, b.is_infinite),
                  z3::ite(condition, a.real, b.real));
}

z3::expr is_below(const Extended& a, const Extended& b) {
  const z3::expr at_the_ends =
      z3::ite(a.is_infinite, a.real < 0 && !(b.is_infinite && b.real < 0), b.real > 0);
  return !a.is_nan && !b.is_nan && z3::ite(a.is_infinite || b.is_infinite, at_the_ends, a.real < b.real);
}

z3::expr are_equal(const Extended& a, const Extended& b) {
  return !a.is_nan && !b.is_nan && a.is_infinite == b.is_infinite &&
         z3::ite(a.is_infinite, (a.real < 0) == (b.real < 0), a.real == b.real);
}

z3::expr sum_of(const Extended& a, const Extended& b) {
  return extended(a.is_nan || b.is_nan || (a.is_infinite && b.is_infinite && (a.real < 0) != (b.real < 0)),
                  a.is_infinite || b.is_infinite,
                  z3::ite(a.is_infinite, a.real, z3::ite(b.is_infinite, b.real, a.real + b.real)));
}

z3::expr product_of(const Extended& a, const Extended& b) {
  const z3::expr is_infinite = a.is_infinite || b.is_infinite;
  return extended(a.is_nan || b.is_nan || (is_infinite && (a.real == 0 || b.real == 0)), is_infinite,
                  a.real * b.real);
}

/// Whether the machine gives the real result of the op at all operands.
bool is_exact(Op op, DType type, DType result) {
  using enum Op;
  if (!is_float(type) && !is_float(result)) return true;
  if (op == Cast) {
    return type == result || type == DType::Bool || result == DType::Bool ||
           (is_float(type) && is_float(result) && bit_width(result) > bit_width(type));
  }
  constexpr std::array kExact = {Where, Neg, Abs, Min, Max, Floor, Ceil, Trunc, Round};
  return has_flag(op, Comparison) || std::ranges::count(kExact, op) != 0;
}

}  // namespace

bool is_extended(const z3::expr& x) {
  return x.is_app() && x.num_args() == 3 && x.decl().decl_kind() == Z3_OP_UNINTERPRETED &&
         x.decl().name().str() == kMarker;
}

z3::expr real_part(const z3::expr& x) { return parts_of(x).real; }
z3::expr is_nan(const z3::expr& x) { return parts_of(x).is_nan; }
z3::expr is_not_real(const z3::expr& x) { return either(parts_of(x).is_nan, parts_of(x).is_infinite); }

z3::expr Theory::extended_literal(Scalar value) const {
  return extended(query_.truth(value.is_nan()), query_.truth(true),
                  context_.real_val(value.as_double() < 0 ? -1 : 1));
}

z3::expr Theory::unknown_extended(const std::string& name, DType type, std::span<const z3::expr> arguments) {
  const z3::expr real = unknown(name, type, arguments);
  return extended(unknown(name + ".nan", DType::Bool, arguments),
                  unknown(name + ".infinite", DType::Bool, arguments) && real != 0, real);
}

z3::expr Theory::same_extended(const z3::expr& a, const z3::expr& b) {
  return (is_nan(a) && is_nan(b)) || are_equal(parts_of(a), parts_of(b));
}

std::optional<Scalar> Theory::read_extended(const z3::model& model, DType type, const z3::expr& value) const {
  const Extended parts = parts_of(value);
  const auto holds = [&](const z3::expr& condition) { return model.eval(condition, true).is_true(); };
  if (holds(parts.is_nan)) return Scalar::from_double(type, NAN);
  if (holds(parts.is_infinite))
    return Scalar::from_double(type, holds(parts.real < 0) ? -HUGE_VAL : HUGE_VAL);
  return read(model, type, parts.real);
}

z3::expr Theory::extended_op(Op op, DType type, DType result, const Exprs& operands) {
  if (op == Op::Where) return chosen(operands[0], parts_of(operands[1]), parts_of(operands[2]));
  const Extended a = parts_of(operands.front());
  const Extended b = parts_of(operands.back());
  const z3::expr zero = context_.real_val(0);
  const auto of_real = [&] { return apply(op, type, result, {a.real}); };
  switch (op) {
    case Op::Lt: return is_below(a, b);
    case Op::Le: return is_below(a, b) || are_equal(a, b);
    case Op::Eq: return are_equal(a, b);
    case Op::Ne: return !are_equal(a, b);
    case Op::Max: return chosen(b.is_nan || is_below(a, b), b, a);
    case Op::Min: return chosen(b.is_nan || is_below(b, a), b, a);
    case Op::Add: return sum_of(a, b);
    case Op::Sub: return sum_of(a, {b.is_nan, b.is_infinite, -b.real});
    case Op::Mul: return product_of(a, b);
    case Op::Fma: return sum_of(parts_of(product_of(a, parts_of(operands[1]))), b);
    case Op::Div:
      return extended(a.is_nan || b.is_nan || (a.is_infinite && b.is_infinite), a.is_infinite,
                      z3::ite(b.is_infinite, zero, a.real / b.real));
    case Op::Neg:
    case Op::Abs: return extended(a.is_nan, a.is_infinite, of_real());
    case Op::Exp: {
      const z3::expr vanishes = a.is_infinite && a.real < 0;
      return extended(a.is_nan, a.is_infinite && !vanishes, z3::ite(vanishes, zero, of_real()));
    }
    case Op::Cast:
      if (result == DType::Bool) return !are_equal(a, parts_of(zero));
      if (!is_float(result)) break;
      [[fallthrough]];
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc:
    case Op::Round:
    case Op::Sqrt:
    case Op::Log: return extended(a.is_nan, a.is_infinite, z3::ite(a.is_infinite, a.real, of_real()));
    default: break;
  }
  throw Unsupported(fmt::format("over the reals, `{}` of an infinity or a NaN has no value", op));
}

// The result is an unknown. Rounding keeps the order, and leaves a float as it is, so the unknown lies on the
// same side of every float as the real result does.
z3::expr Theory::apply_rounded(Op op, DType type, DType result, const Exprs& operands,
                               const std::string& name, std::span<const Scalar> landmarks) {
  if (!over_reals_ || is_exact(op, type, result)) return apply(op, type, result, operands);
  if (!is_float(result)) return unknown(name, result);
  z3::expr rounded = unknown_extended(name, result);
  if (op == Op::Bitcast || has_flag(op, Transcendental)) return rounded;

  const z3::expr real = op == Op::Cast && is_float(type) ? operands[0] : apply(op, type, result, operands);
  const auto is_at_most = [&](const z3::expr& a, const z3::expr& b) {
    return apply(Op::Le, result, DType::Bool, {a, b});
  };
  Exprs marks;
  for (const double mark : {-HUGE_VAL, 0.0, HUGE_VAL})
    marks.push_back(literal(Scalar::from_double(result, mark)));
  for (const Scalar mark : landmarks) {
    if (mark.dtype() == result) marks.push_back(literal(mark));
  }
  Exprs facts = {is_nan(rounded) == is_nan(real)};
  for (const z3::expr& mark : marks) {
    facts.push_back(z3::implies(is_at_most(real, mark), is_at_most(rounded, mark)) &&
                    z3::implies(is_at_most(mark, real), is_at_most(mark, rounded)));
  }
  // With subnormals kept, a sum never rounds to zero.
  if (op == Op::Add || op == Op::Sub)
    facts.push_back(z3::implies(same(result, rounded, marks[1]), same(result, real, marks[1])));
  query_.define(
      either(is_float(type) ? outside_domain(op, operands) : query_.truth(false), query_.all(facts)));
  return rounded;
}

}  // namespace tenet::smt
