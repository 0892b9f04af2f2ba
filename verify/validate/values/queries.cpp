#include "verify/validate/values/queries.h"

#include <algorithm>

#include "ir/eval/arithmetic.h"
#include "verify/smt/theory.h"

namespace tenet::values {
namespace {

using smt::Exprs;

constexpr unsigned kResourceLimit = 400'000;
/// How many constant values of one term are followed through the ops above it.
constexpr size_t kMostConstants = 6;

bool is_integer_arithmetic(Term term) {
  if (term->kind != Kind::Apply || !is_machine_int(term->dtype) || is_float(term->operands.back()->dtype))
    return false;
  return term->op != Op::Where && term->op != Op::Cast && term->op != Op::Max && term->op != Op::Min;
}

/// The formula of one question. A float is encoded as an unknown integer, and a float constant as its bits.
class Encoder {
 public:
  Encoder(z3::context& context, Integers integers)
      : query_(context), theory_(query_, {.wrapped_integers = true}, false), integers_(integers) {}

  z3::expr difference(Term a, Term b, Term given) {
    for (const Term term : subterms({a, b, given})) {
      encoded_.emplace(term, encode(term));
      if (term->kind == Kind::Symbol) symbols_.push_back(term);
    }
    const z3::expr differs = encoded_.at(given) && exact(a) != exact(b);
    return query_.definitions() && differs;
  }

  std::string script(Term a, Term b, Term given) { return query_.script(difference(a, b, given)); }

  Point point_in(const z3::model& model) const {
    Point point;
    for (const Term symbol : symbols_)
      point[symbol] = model.eval(encoded_.at(symbol), true).get_numeral_int64();
    return point;
  }

 private:
  static DType carrier(DType type) { return is_float(type) || type == DType::Void ? DType::Index : type; }

  z3::expr literal(Scalar value) {
    return is_float(value.dtype()) ? query_.context().int_val(value.bits()) : theory_.literal(value);
  }

  /// The theory holds a machine integer only up to a multiple of its modulus.
  z3::expr exact(Term term) {
    const z3::expr& value = encoded_.at(term);
    return is_machine_int(term->dtype) ? theory_.apply(Op::Cast, term->dtype, DType::Index, {value}) : value;
  }

  Exprs exact_operands(Term term) {
    Exprs operands;
    for (const Term operand : term->operands) operands.push_back(exact(operand));
    return operands;
  }

  z3::expr unknown(Term term, const std::string& name) {
    return theory_.unknown(name, carrier(term->dtype), exact_operands(term));
  }

  z3::expr encode(Term term) {
    switch (term->kind) {
      case Kind::Constant: constants_[term] = {term->value}; return literal(term->value);
      case Kind::Symbol: {
        z3::expr symbol = unknown(term, fmt::format("i{}", term->id));
        query_.define(query_.integer(term->weights[0]) <= symbol &&
                      symbol <= query_.integer(term->weights[1]));
        return symbol;
      }
      case Kind::Linear: {
        z3::expr_vector parts(query_.context());
        parts.push_back(query_.integer(term->weights.back()));
        for (size_t i = 0; i < term->operands.size(); ++i)
          parts.push_back(query_.integer(term->weights[i]) * encoded_.at(term->operands[i]));
        return z3::sum(parts);
      }
      case Kind::Apply: return applied(term);
      case Kind::Memory: return unknown(term, fmt::format("memory{}", term->node.id()));
      case Kind::Closure:
        return unknown(term, fmt::format("{}{}.{}", term->node.op(), term->node.id(), term->frame));
      case Kind::Read: break;
    }
    // One function for each buffer keeps the solver from comparing the indices of different ones.
    const Term memory = term->operands[0];
    const std::string owner = memory->kind == Kind::Memory ? fmt::to_string(memory->node.id()) : "";
    return unknown(term, fmt::format("read{}.{}.{}", owner, term->dtype, term->operands.size() - 1));
  }

  z3::expr applied(Term term) {
    const DType type = term->operands.back()->dtype;
    Exprs operands;
    for (const Term operand : term->operands) operands.push_back(encoded_.at(operand));
    if (term->op == Op::Where) {
      for (const Term branch : {term->operands[1], term->operands[2]}) {
        for (const Scalar value : constants_[branch]) note_constant(term, value);
      }
      return theory_.apply(Op::Where, carrier(type), carrier(type), operands);
    }
    if (is_float(type) || is_float(term->dtype) ||
        (integers_ == Integers::Opaque && is_integer_arithmetic(term)))
      return opaque(term);
    if (type == DType::Index && term->op == Op::Mul) {
      z3::expr product = operands[0];
      for (size_t i = 1; i < operands.size(); ++i) product = product * operands[i];
      return product;
    }
    // The solver's own division rounds down if the divisor is positive.
    if (type == DType::Index && term->op == Op::FloorDiv && term->operands[1]->bounds.lo > 0 &&
        term->operands[1]->is_constant())
      return operands[0] / operands[1];
    if (term->op == Op::Cast) {
      for (const Scalar value : constants_[term->operands[0]])
        note_constant(term, tenet::apply(Op::Cast, type == DType::U64 ? type : term->dtype, {&value, 1}));
    }
    return theory_.apply(term->op, type, term->dtype, operands);
  }

  /// An unknown function, with the instances of its laws that this use could need.
  z3::expr opaque(Term term) {
    const Op op = term->op;
    const DType type = term->operands.back()->dtype;
    // An integer's value decides the float that it is cast to, whatever its type.
    const std::string name =
        fmt::format("{}.{}.{}", op, op == Op::Cast && is_integer(type) ? DType::Index : type, term->dtype);
    const auto call = [&](const Exprs& operands) {
      return theory_.unknown(name, carrier(term->dtype), operands);
    };
    const Exprs x = exact_operands(term);
    z3::expr result = call(x);
    // The compiler knows a remainder's range, and may have dropped the check of an index for it.
    if (op == Op::FloorMod && term->operands[1]->is_constant() && term->operands[1]->value.as_int() > 0)
      query_.define(0 <= result && result < x[1]);
    if (op == Op::Fma || has_flag(op, Commutative)) {
      Exprs swapped = x;
      std::swap(swapped[0], swapped[1]);
      query_.define(result == call(swapped));
    }
    if (op == Op::Add || op == Op::Mul || op == Op::Max || op == Op::Min) {
      const Scalar neutral = *neutral_element(op, type);
      for (size_t i = 0; i < 2; ++i) {
        if (std::ranges::count(constants_[term->operands[i]], neutral) > 0)
          query_.define(z3::implies(x[i] == literal(neutral), result == x[1 - i]));
      }
    }
    if (op == Op::Fma) {
      const z3::expr plus = literal(Scalar::from_double(type, 0.0));
      const z3::expr minus = literal(Scalar::from_double(type, -0.0));
      query_.define(
          z3::implies((x[0] == plus && x[1] == minus) || (x[0] == minus && x[1] == plus), result == x[2]));
    }
    for (const std::vector<Scalar>& values : constant_operands(term)) {
      Exprs literals;
      for (const Scalar value : values) literals.push_back(literal(value));
      const Scalar folded = tenet::apply(op, term->dtype, values);
      query_.define(call(literals) == literal(folded));
      note_constant(term, folded);
    }
    return result;
  }

  /// The lists of constants that the operands may be, as when each is masked.
  std::vector<std::vector<Scalar>> constant_operands(Term term) {
    std::vector<std::vector<Scalar>> lists(1);
    for (const Term operand : term->operands) {
      std::vector<std::vector<Scalar>> longer;
      for (const std::vector<Scalar>& list : lists) {
        for (const Scalar value : constants_[operand]) longer.emplace_back(list).push_back(value);
      }
      lists = std::move(longer);
    }
    return lists;
  }

  void note_constant(Term term, Scalar value) {
    std::vector<Scalar>& known = constants_[term];
    if (value.dtype() == term->dtype && known.size() < kMostConstants &&
        std::ranges::count(known, value) == 0)
      known.push_back(value);
  }

  smt::Query query_;
  smt::Theory theory_;
  Integers integers_;
  std::unordered_map<Term, z3::expr> encoded_;
  std::unordered_map<Term, std::vector<Scalar>> constants_;
  TermList symbols_;
};

}  // namespace

bool has_integer_arithmetic(const TermList& roots) {
  return std::ranges::any_of(subterms(roots), is_integer_arithmetic);
}

smt::Answer<Point> Queries::find_difference(Term a, Term b, Term given, Integers integers) {
  if (deadline_ != nullptr && deadline_->has_passed()) throw GaveUp("the time ran out");
  Encoder encoder(context(), integers);
  smt::Solver solver(context(), smt::Tactic::Core, kResourceLimit);
  if (deadline_ != nullptr) solver.set_timeout(deadline_->seconds_left());
  const smt::ModelAnswer found = solver.check(encoder.difference(a, b, given));
  return {found.status, found.is_sat() ? encoder.point_in(*found.model) : Point()};
}

std::string Queries::script(Term a, Term b, Term given, Integers integers) {
  return Encoder(context(), integers).script(a, b, given);
}

}  // namespace tenet::values
