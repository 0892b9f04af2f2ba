#include "verify/prover/tangent.h"

#include <numbers>
#include <ranges>

#include "ir/named/definition.h"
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

using SlotTest = std::function<bool(size_t)>;

/// The degree that each summand of the term has in the chosen operands together. Nothing if there is no such.
std::optional<int> degree_of(const OpTerm& term, const SlotTest& is_chosen) {
  using Kind = OpTerm::Kind;
  const auto degree = [&](size_t position) { return degree_of(term[position], is_chosen); };
  const auto common = [&](size_t one, size_t other) {
    return degree(one) == degree(other) ? degree(one) : std::nullopt;
  };
  if (term.is_index() || term.kind == Kind::Literal) return 0;
  if (term.kind == Kind::Operand) return is_chosen(term.slot) ? 1 : 0;
  if (term.kind == Kind::Read) return term.operands.size() == 2 ? degree(0) : common(0, 2);
  if (term.kind == Kind::Tensor || (term.kind == Kind::Fold && term.reduction == ReduceKind::Sum))
    return degree(1);
  if (term.op == Op::Cast) return degree(0);
  if (term.op == Op::Where && term[0].is_index()) return common(1, 2);
  if (term.op == Op::Mul && degree(0) && degree(1)) return *degree(0) + *degree(1);
  return std::nullopt;
}

bool is_linear_in(const NamedOp& op, const SlotTest& is_chosen) {
  return degree_of(*op.result, is_chosen) == 1;
}

/// A part of an elementwise definition, with the call's operands in it.
Term unfolded(const OpTerm& term, const Term& call) {
  if (term.kind == OpTerm::Kind::Literal) return literal_term(term.value(call.dtype));
  if (term.kind == OpTerm::Kind::Operand) return call.operands[term.slot];
  if (term.op == Op::Detach) return unfolded(term[0], call);
  std::vector<Term> operands;
  operands.reserve(term.operands.size());
  for (const OpTerm* operand : term.operands) operands.push_back(unfolded(*operand, call));
  return applied_term(term.op, term.dtype(call.dtype), std::move(operands));
}

class Differentiator {
 public:
  Differentiator(const Term& op, int seed) : op_(op), seed_(seed) {}

  Term tangent() const {
    if (op_.kind == Term::Kind::Reduce) return of_reduce();
    if (op_.kind == Term::Kind::Apply) return has_flag(op_.op, Transcendental) ? by_axiom() : of_arithmetic();
    if (op_.kind == Term::Kind::Call) return of_call();
    // The other ops only move floats.
    return on_tangents([](size_t /*position*/) { return true; });
  }

 private:
  /// The tangent of an op that is linear in the chosen operands, of which the seed is one.
  Term on_tangents(const SlotTest& is_chosen) const {
    Term result = op_;
    for (size_t position = 0; position < op_.operands.size(); ++position) {
      Term& operand = result.operands[position];
      if (is_float(operand.dtype) && is_chosen(position)) operand = tangent_of(operand);
    }
    return result;
  }

  Term of_call() const {
    const NamedOp& op = *op_.callee;
    const SlotTest is_seed = [&](size_t slot) { return op_.operands[slot].variable == seed_; };
    const SlotTest is_any = [](size_t /*slot*/) { return true; };
    if (is_linear_in(op, is_seed)) return on_tangents(is_seed);
    if (is_linear_in(op, is_any)) return on_tangents(is_any);
    // `by_axiom` takes only names as the operands of a power.
    const bool can_unfold = !contains(*op.result, [](const OpTerm& term) {
      return term.kind == OpTerm::Kind::Tensor || term.op == Op::Pow;
    });
    if (can_unfold) return tangent_of(unfolded(*op.result, op_));
    fail("the prover cannot differentiate `{}`", op.name);
  }

  Term number(double value) const { return literal_term(Scalar::from_double(op_.dtype, value)); }
  Term kink() const { return number(0) / number(0); }

  Term tangent_of(Term operand) const {
    if (operand.kind == Term::Kind::Apply) return Differentiator(operand, seed_).tangent();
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
  const std::vector<Term>& parts = derivative.pattern.operands;
  instance.pattern.operands.push_back(Differentiator(parts[0], parts[1].variable).tangent());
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
    case Term::Kind::Call:
      // A zero beside the cotangent, as in its `pad_with`, counts as linear too.
      return is_linear_in(*term.callee, is_linear) &&
             std::ranges::all_of(std::views::iota(size_t{0}, term.callee->tensors.size()),
                                 [&](size_t slot) { return is_linear(slot) || is_fixed(slot); });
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
