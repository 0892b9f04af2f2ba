// Evaluates terms over what is known of their variables.

#include "ir/arithmetic.h"
#include "rules/linear_form.h"
#include "rules/match.h"

namespace tenet {
namespace {

struct Known {
  Facts facts;
  std::optional<Scalar> value;
  UOp node;  ///< if the term is a variable
};

Known exactly(Scalar value) { return {Facts::of_value(value), value}; }
Known anything(DType type) { return {Facts::of_type(type)}; }

class Knowledge {
 public:
  Knowledge(const Match& match, size_t axis) : match_(match), axis_(axis) {}

  Known of(const Term& term) const {
    switch (term.kind) {
      case Term::Kind::Literal: return exactly(term.value);
      case Term::Kind::Variable: return variable(term);
      case Term::Kind::Apply: return application(term);
      case Term::Kind::Lo:
      case Term::Kind::Hi: return bound(term);
      case Term::Kind::Axis: return exactly(Scalar::from_int(DType::Index, axis_));
      case Term::Kind::Dim: return entry(term, binding(term).node.shape(), axis_);
      case Term::Kind::At: {
        const std::optional<Scalar> axis = of(term.operands[0]).value;
        const Ints* values = binding(term).axes;
        return axis && values != nullptr ? entry(term, *values, axis->as_int()) : anything(term.dtype);
      }
      default: return anything(term.dtype);
    }
  }

 private:
  const Binding& binding(const Term& term) const { return match_.bindings[term.variable]; }

  static Known entry(const Term& term, const Ints& values, Wide axis) {
    if (axis < 0 || axis >= std::ssize(values)) return anything(term.dtype);
    return exactly(Scalar::from_int(term.dtype, values[static_cast<size_t>(axis)]));
  }

  Known variable(const Term& term) const {
    const Binding& bound = binding(term);
    if (bound.axes != nullptr) return entry(term, *bound.axes, axis_);
    if (bound.rest != nullptr) return {bound.rest->rest_facts()};
    if (!is_plain(term)) return anything(term.dtype);
    return {bound.node.facts(), bound.node.is_const() ? std::optional(bound.node.value()) : std::nullopt,
            bound.node};
  }

  /// Whether a variable is bound to the node that is its value.
  bool is_plain(const Term& term) const {
    return binding(term).node && match_.rule->variables[term.variable].kind != Variable::Kind::Counter;
  }

  Known bound(const Term& term) const {
    const Facts facts = variable(term).facts;
    const Wide value = term.kind == Term::Kind::Lo ? facts.lo : facts.hi;
    if (term.dtype == DType::Index && value != static_cast<int64_t>(value)) return anything(term.dtype);
    return exactly(Scalar::from_int(term.dtype, value));
  }

  Known application(const Term& term) const {
    const size_t count = term.operands.size();
    std::array<Facts, 3> facts;
    std::array<Scalar, 3> values;
    std::array<UOp, 3> nodes;
    size_t constants = 0;
    for (size_t position = 0; position < count; ++position) {
      const Known operand = of(term.operands[position]);
      facts[position] = operand.facts;
      nodes[position] = operand.node;
      if (operand.value) values[constants++] = *operand.value;
    }
    if (constants == count) {
      try {
        return exactly(apply(term.op, term.dtype, std::span(values).first(count)));
      } catch (const IndexOverflow&) {
        return {transfer(term.op, term.dtype, std::span(facts).first(count))};  // facts reach beyond 64 bits
      }
    }
    const bool compares = has_flag(term.op, Comparison);
    if (compares && nodes[0] && nodes[0] == nodes[1] && !facts[0].maybe_nan) {
      return exactly(Scalar::from_bool(term.op == Op::Eq || term.op == Op::Le));
    }
    const Facts result = transfer(term.op, term.dtype, std::span(facts).first(count));
    // Only between two unknowns can something cancel.
    const bool may_cancel = constants == 0 && term.operands[0].dtype == DType::Index &&
                            (compares || term.op == Op::Add || term.op == Op::Sub);
    if (!may_cancel || !uses_linear_forms_ || result.is_point()) return {result};
    const std::optional<Facts> total =
        linear_facts(term.operands[0], term.operands[1], term.op == Op::Add ? 1 : -1);
    if (!total) return {result};
    return {compares ? transfer(term.op, DType::Bool, std::array{*total, Facts::between(DType::Index, 0, 0)})
                     : *total};
  }

  struct Sum {
    std::vector<LinearForm::Summand> nodes;
    int64_t constant = 0;
  };

  /// The facts of `a + sign * b`, by its linear form.
  std::optional<Facts> linear_facts(const Term& a, const Term& b, int64_t sign) const {
    Sum sum;
    if (!add_to(sum, a, 1) || !add_to(sum, b, sign)) return std::nullopt;
    const std::optional<LinearForm> form = linear_form(std::move(sum.nodes), sum.constant);
    return form ? std::optional(facts_of(*form)) : std::nullopt;
  }

  /// Gives false if the term is not linear in its variables, or its numbers leave 64 bits.
  bool add_to(Sum& sum, const Term& term, Wide wide_scale) const {
    const auto scale = static_cast<int64_t>(wide_scale);
    if (scale != wide_scale) return false;
    if (const std::optional<Scalar> value = constant(term)) {
      return !__builtin_add_overflow(sum.constant, value->as_int() * scale, &sum.constant);
    }
    if (term.kind == Term::Kind::Variable) {
      const Chain* rest = binding(term).rest;
      if (rest == nullptr && is_plain(term)) sum.nodes.push_back({binding(term).node, scale});
      if (rest == nullptr || rest->op() != Op::Add) return is_plain(term);
      for (size_t position = 0; position < rest->size(); ++position) {
        if (rest->is_available(position)) sum.nodes.push_back({(*rest)[position], scale});
      }
      return true;
    }
    if (term.kind != Term::Kind::Apply) return false;
    const Term& a = term.operands.front();
    const Term& b = term.operands.back();
    switch (term.op) {
      case Op::Neg: return add_to(sum, a, -wide_scale);
      case Op::Add: return add_to(sum, a, scale) && add_to(sum, b, scale);
      case Op::Sub: return add_to(sum, a, scale) && add_to(sum, b, -wide_scale);
      case Op::Mul:
        if (const std::optional<Scalar> factor = constant(b)) return add_to(sum, a, factor->as_int() * scale);
        if (const std::optional<Scalar> factor = constant(a)) return add_to(sum, b, factor->as_int() * scale);
        return false;
      default: return false;
    }
  }

  /// Starts on no linear form within this one, as they would nest exponentially.
  std::optional<Scalar> constant(const Term& term) const {
    Knowledge plain = *this;
    plain.uses_linear_forms_ = false;
    return plain.of(term).value;
  }

  const Match& match_;
  size_t axis_;
  bool uses_linear_forms_ = true;
};

}  // namespace

bool is_established(const Term& clause, const Match& match) {
  const size_t axes = clause.rank_class < 0 ? 1 : match.ranks[clause.rank_class];
  for (size_t axis = 0; axis < axes; ++axis) {
    if (!Knowledge(match, axis).of(clause).facts.is_true()) return false;
  }
  return true;
}

std::optional<Scalar> known_value(const Term& term, const Match& match, size_t axis) {
  return Knowledge(match, axis).of(term).value;
}

}  // namespace tenet
