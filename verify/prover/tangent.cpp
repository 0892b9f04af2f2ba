#include "verify/prover/tangent.h"

#include <numbers>

#include "verify/prover/terms.h"

namespace tenet {
namespace {

Term on(Op op, std::vector<Term> operands) {
  const DType type = has_flag(op, Comparison) ? DType::Bool : operands.back().dtype;
  return applied_term(op, type, std::move(operands));
}

Term operator+(const Term& a, const Term& b) { return on(Op::Add, {a, b}); }
Term operator-(const Term& a, const Term& b) { return on(Op::Sub, {a, b}); }
Term operator*(const Term& a, const Term& b) { return on(Op::Mul, {a, b}); }
Term operator/(const Term& a, const Term& b) { return on(Op::Div, {a, b}); }
Term operator-(const Term& a) { return on(Op::Neg, {a}); }
Term less(const Term& a, const Term& b) { return on(Op::Lt, {a, b}); }
Term equal(const Term& a, const Term& b) { return on(Op::Eq, {a, b}); }
Term choice(const Term& condition, const Term& a, const Term& b) { return on(Op::Where, {condition, a, b}); }

class Differentiator {
 public:
  explicit Differentiator(const Term& vjp) : op_(vjp.operands[0]), seed_(vjp.operands[1].variable) {}

  Term tangent() const {
    if (op_.kind == Term::Kind::Reduce) return of_reduce();
    if (op_.kind == Term::Kind::Apply) return has_flag(op_.op, Transcendental) ? by_axiom() : of_arithmetic();
    // The other ops only move floats, so they move tangents in the same way.
    Term moved = op_;
    for (Term& operand : moved.operands) {
      if (is_float(operand.dtype)) operand = tangent_of(operand);
    }
    return moved;
  }

 private:
  Term number(double value) const { return literal_term(Scalar::from_double(op_.dtype, value)); }
  Term kink() const { return number(0) / number(0); }

  Term tangent_of(Term operand) const {
    if (operand.rank_class < 0) return number(operand.variable == seed_ ? 1 : 0);
    operand.kind = Term::Kind::Direction;
    return operand;
  }

  Term of_arithmetic() const {
    const Term& a = op_.operands[op_.op == Op::Where ? 1 : 0];
    const Term& b = op_.operands.back();
    Term da = tangent_of(a);
    const Term db = tangent_of(b);
    switch (op_.op) {
      case Op::Cast: return da;
      case Op::Neg: return -da;
      case Op::Add: return da + db;
      case Op::Sub: return da - db;
      case Op::Mul: return da * b + a * db;
      case Op::Fma: return da * op_.operands[1] + a * tangent_of(op_.operands[1]) + db;
      // These two solve the rule for products: q * b == a, and s * s == a.
      case Op::Div: return (da - op_ * db) / b;
      case Op::Sqrt: return da / (op_ + op_);
      case Op::Abs: return choice(less(a, number(0)), -da, choice(less(number(0), a), da, kink()));
      case Op::Max: return choice(less(a, b), db, choice(less(b, a), da, kink()));
      case Op::Min: return choice(less(a, b), da, choice(less(b, a), db, kink()));
      case Op::Where: return choice(op_.operands[0], da, db);
      case Op::Floor:
      case Op::Ceil:
      case Op::Trunc:
      case Op::Round: return number(0) * da;
      default: return kink() * da;
    }
  }

  /// docs/gradients.md lists these.
  Term by_axiom() const {
    const Term& a = op_.operands.front();
    const Term& b = op_.operands.back();
    const Term da = tangent_of(a);
    switch (op_.op) {
      case Op::Exp: return op_ * da;
      case Op::Log: return da / a;
      case Op::Sin: return on(Op::Cos, {a}) * da;
      case Op::Cos: return -on(Op::Sin, {a}) * da;
      case Op::Tanh: return (number(1) - op_ * op_) * da;
      case Op::Erf: return number(2 * std::numbers::inv_sqrtpi) * on(Op::Exp, {-(a * a)}) * da;
      default:
        return a.variable == seed_ ? b * on(Op::Pow, {a, b - number(1)}) * da
                                   : op_ * on(Op::Log, {a}) * tangent_of(b);
    }
  }

  Term reduced(ReduceKind kind, const Term& body) const {
    Term reduce = op_;
    reduce.reduction = kind;
    reduce.operands[0] = body;
    return reduce;
  }

  /// The reduction's value at each place of its operand.
  Term spread() const {
    const Term sizes = {.kind = Term::Kind::Dim,
                        .dtype = DType::Index,
                        .variable = op_.operands[0].variable,
                        .rank_class = op_.rank_class};
    Term list = op_.operands[1];
    list.dtype = DType::Index;
    list.operands = {sizes};
    return {.kind = Term::Kind::Move,
            .dtype = op_.dtype,
            .operands = {op_, list},
            .op = Op::Expand,
            .rank_class = op_.rank_class};
  }

  Term of_reduce() const {
    const Term& t = op_.operands[0];
    const Term dt = tangent_of(t);
    const auto sum = [&](const Term& body) { return reduced(ReduceKind::Sum, body); };
    if (op_.reduction == ReduceKind::Sum) return sum(dt);
    const Term zero = number(0);
    const Term one = number(1);
    const Term stands_out = equal(t, op_.reduction == ReduceKind::Product ? zero : spread());
    const Term count = sum(choice(stands_out, one, zero));
    const Term theirs = sum(choice(stands_out, dt, zero));
    if (op_.reduction != ReduceKind::Product) return choice(equal(count, one), theirs, kink());
    // Each tangent is multiplied by all the other elements, so a zero among those cancels it.
    const Term nonzero = choice(stands_out, one, t);
    return reduced(ReduceKind::Product, nonzero) *
           choice(equal(count, zero), sum(dt / nonzero), choice(equal(count, one), theirs, zero));
  }

  const Term& op_;
  int seed_;
};

}  // namespace

RuleInstance with_tangent(const RuleInstance& derivative) {
  RuleInstance instance = derivative;
  instance.pattern.operands.push_back(Differentiator(derivative.pattern).tangent());
  return in_f64(std::move(instance));
}

bool is_linear_in(const Term& term, int variable) {
  const auto is_linear = [&](size_t position) { return is_linear_in(term.operands[position], variable); };
  const auto is_fixed = [&](size_t position) {
    return !contains(term.operands[position],
                     [&](const Term& part) { return is_variable(part) && part.variable == variable; });
  };
  if (!is_float(term.dtype)) return false;
  switch (term.kind) {
    case Term::Kind::Literal: return term.value.as_double() == 0;
    case Term::Kind::Variable: return term.variable == variable;
    case Term::Kind::Move: return is_linear(0);
    case Term::Kind::Reduce: return term.reduction == ReduceKind::Sum && is_linear(0);
    case Term::Kind::Gather: return is_linear(0) && is_fixed(1);
    case Term::Kind::Scatter: return is_linear(0) && is_fixed(1) && is_linear(2);
    case Term::Kind::ScatterSum: return is_fixed(1) && is_linear(2);
    case Term::Kind::Apply: break;
    default: return false;
  }
  switch (term.op) {
    case Op::Cast:
    case Op::Neg: return is_linear(0);
    case Op::Add:
    case Op::Sub: return is_linear(0) && is_linear(1);
    case Op::Mul: return is_fixed(0) ? is_linear(1) : is_linear(0) && is_fixed(1);
    case Op::Div: return is_linear(0) && is_fixed(1);
    case Op::Where: return is_fixed(0) && is_linear(1) && is_linear(2);
    default: return false;
  }
}

}  // namespace tenet
