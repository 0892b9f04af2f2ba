// Evaluates terms over what is known of their variables.

#include <algorithm>

#include "ir/eval/arithmetic.h"
#include "rules/engine/linear_form.h"
#include "rules/engine/match.h"
#include "rules/language/subterms.h"

namespace tenet {
namespace {

/// How many sums and products a clause may take apart. A proposal and its argument must both fit.
constexpr size_t kMaxLinearSteps = 512;

Facts truth(bool value) { return Facts::of_value(Scalar::from_bool(value)); }

bool compare(Op op, Wide a, Wide b) {
  return op == Op::Lt ? a < b : op == Op::Le ? a <= b : (a == b) == (op == Op::Eq);
}

bool is_applied(const Term& term, std::same_as<Op> auto... ops) {
  return term.kind == Term::Kind::Apply && ((term.op == ops) || ...);
}

bool is_comparison(const Term& term) { return is_applied(term, Op::Lt, Op::Le, Op::Eq, Op::Ne); }

/// Gives nothing if the result is not one polynomial at every value of the sizes.
std::optional<Size> combined(Op op, const Size& a, const Size& b) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Min:
    case Op::Max:
      if (never_exceeds(a, b)) return op == Op::Min ? a : b;
      if (never_exceeds(b, a)) return op == Op::Min ? b : a;
      return std::nullopt;
    default: return std::nullopt;
  }
}

/// The facts of a comparison, from those of its left side less its right.
Facts compared_with_zero(Op op, const Facts& difference) {
  return transfer(op, DType::Bool, std::array{difference, Facts::between(DType::Index, 0, 0)});
}

class Knowledge {
 public:
  Knowledge(const Match& match, size_t axis) : match_(match), axis_(axis) {}

  /// Nearly every clause compares indices, and those are decided without going through Facts if they can be.
  bool shows(const Term& clause) const {
    if (!is_comparison(clause) || clause.operands[0].dtype != DType::Index) return facts(clause).is_true();
    const Term& left = clause.operands[0];
    const Term& right = clause.operands[1];
    int64_t a = 0;
    int64_t b = 0;
    const bool knows_left = small_index(left, a);
    const bool knows_right = small_index(right, b);
    if (knows_left && knows_right) return compare(clause.op, a, b);
    if (clause.op == Op::Lt || clause.op == Op::Le) {
      if (const UOp node = knows_left ? node_of(right) : UOp()) return compare(clause.op, a, node.facts().lo);
      if (const UOp node = knows_right ? node_of(left) : UOp()) return compare(clause.op, node.facts().hi, b);
    }
    if (clause.op == Op::Eq && knows_right && b == 0 && is_zero_remainder(left)) return true;
    if (!knows_left && !knows_right) {
      const std::optional<LinearForm> difference = linear(left, right, -1);
      if (difference && difference->summands.empty()) return compare(clause.op, difference->constant, 0);
    }
    return facts(clause).is_true();
  }

  /// Of a term that is made of constants and fixed sizes alone.
  std::optional<Scalar> value(const Term& term) const {
    switch (term.kind) {
      case Term::Kind::Literal: return term.value;
      case Term::Kind::Variable: {
        if (binding(term).axes != nullptr) return fixed_entry(term);
        const UOp node = node_of(term);
        return node && node.is_const() ? std::optional(node.value()) : std::nullopt;
      }
      case Term::Kind::Apply: return applied(term);
      case Term::Kind::Lo:
      case Term::Kind::Hi: {
        const Facts facts = facts_of_variable(term);
        const Wide bound = term.kind == Term::Kind::Lo ? facts.lo : facts.hi;
        if (term.dtype == DType::Index && bound != static_cast<int64_t>(bound)) return std::nullopt;
        return Scalar::from_int(term.dtype, bound);
      }
      case Term::Kind::Axis: return Scalar::from_int(DType::Index, axis_);
      default: return fixed_entry(term);
    }
  }

  /// Of an `index` or bool term. Throws InputError.
  std::optional<Size> size(const Term& term) const {
    if (const std::optional<Scalar> known = value(term)) return Size(static_cast<int64_t>(known->as_int()));
    if (term.kind != Term::Kind::Apply) return entry(term);
    if (term.dtype == DType::Bool) {
      const Facts known = facts(term);
      return known.is_point() ? std::optional(Size(known.is_true() ? 1 : 0)) : std::nullopt;
    }
    if (term.op == Op::Cast) return std::nullopt;
    const std::optional<Size> a = size(term.operands[0]);
    if (!a) return std::nullopt;
    if (term.op == Op::Where) return size(term.operands[*a == Size(1) ? 1 : 2]);
    if (term.op == Op::Neg) return *a * -1;
    const std::optional<Size> b = term.operands.size() == 2 ? size(term.operands[1]) : std::nullopt;
    return b ? combined(term.op, *a, *b) : std::nullopt;
  }

 private:
  const Binding& binding(const Term& term) const { return match_.bindings[term.variable]; }

  /// The node that is the value of the term's variable, if it has one.
  UOp bound_node(const Term& term) const {
    const UOp node = binding(term).node;
    const bool counts = node && node.op() == Op::Fold &&
                        match_.rule->variables[term.variable].kind == Variable::Kind::Counter;
    return counts ? UOp() : node;
  }
  UOp node_of(const Term& term) const { return term.kind == Term::Kind::Variable ? bound_node(term) : UOp(); }

  /// What a term reads from a list, or from a tensor's sizes. Nothing else here looks at either, so no bound
  /// of a symbolic size is ever taken for its value.
  std::optional<Size> entry(const Term& term) const {
    if (term.variable < 0) return std::nullopt;
    const Binding& bound = binding(term);
    const bool reads_sizes =
        term.kind == Term::Kind::Dim || term.kind == Term::Kind::Stride || term.kind == Term::Kind::Rank;
    if (bound.axes != nullptr) return entry_in(*bound.axes, term);
    return reads_sizes ? entry_in(bound.node.sizes(), term) : std::nullopt;
  }

  std::optional<Size> entry_in(const Sizes& list, const Term& term) const {
    const auto at = [&](Wide axis) {
      return axis >= 0 && axis < std::ssize(list) ? std::optional(list[static_cast<size_t>(axis)])
                                                  : std::nullopt;
    };
    switch (term.kind) {
      case Term::Kind::Variable:
      case Term::Kind::Dim:
      case Term::Kind::At: {
        if (term.operands.empty()) return at(term.rank_class < 0 ? 0 : axis_);
        const std::optional<Scalar> axis = value(term.operands[0]);
        return axis ? at(axis->as_int()) : std::nullopt;
      }
      case Term::Kind::Rank: return Size(std::ssize(list));
      case Term::Kind::Stride: return product_of(std::span(list).subspan(axis_ + 1));
      case Term::Kind::Inverse:
        return Size(std::ranges::find(list, Size(static_cast<int64_t>(axis_))) - list.begin());
      default: return std::nullopt;
    }
  }

  std::optional<Scalar> fixed_entry(const Term& term) const {
    const std::optional<Size> found = entry(term);
    if (!found || !found->is_fixed()) return std::nullopt;
    return Scalar::from_int(term.dtype, found->constant());
  }

  /// Compares two polynomials by the least and the greatest value of their difference.
  Facts size_comparison(const Term& term) const {
    try {
      const std::optional<Size> a = size(term.operands[0]);
      const std::optional<Size> b = size(term.operands[1]);
      if (!a || !b) return Facts::of_type(DType::Bool);
      const Size difference = *a - *b;
      return compared_with_zero(term.op,
                                Facts::between(DType::Index, difference.least(), difference.greatest()));
    } catch (const InputError&) {
      return Facts::of_type(DType::Bool);  // too large for a Size
    }
  }

  std::optional<Scalar> applied(const Term& term) const {
    std::array<Scalar, 3> values;
    for (size_t position = 0; position < term.operands.size(); ++position) {
      const std::optional<Scalar> operand = value(term.operands[position]);
      if (!operand) return std::nullopt;
      values[position] = *operand;
    }
    try {
      return apply(term.op, term.dtype, std::span(values).first(term.operands.size()));
    } catch (const IndexOverflow&) {
      return std::nullopt;  // facts reach beyond 64 bits
    }
  }

  /// A shortcut for `value` on the commonest `index` terms. Where it gives false, `value` may still succeed.
  bool small_index(const Term& term, int64_t& result) const {
    if (term.kind == Term::Kind::Literal) {
      result = static_cast<int64_t>(term.value.bits());
      return true;
    }
    if (term.kind == Term::Kind::Apply) return small_application(term, result);
    const bool is_bound = term.kind == Term::Kind::Lo || term.kind == Term::Kind::Hi;
    const UOp node = is_bound ? bound_node(term) : node_of(term);
    if (!node || (!is_bound && !node.is_const())) return false;
    const Wide bound = term.kind == Term::Kind::Hi ? node.facts().hi : node.facts().lo;
    result = static_cast<int64_t>(bound);
    return result == bound;
  }

  bool small_application(const Term& term, int64_t& result) const {
    int64_t a = 0;
    int64_t b = 0;
    if (!is_applied(term, Op::Add, Op::Sub, Op::Mul, Op::FloorDiv, Op::FloorMod)) return false;
    if (!small_index(term.operands[0], a) || !small_index(term.operands[1], b)) return false;
    switch (term.op) {
      case Op::Add: return !__builtin_add_overflow(a, b, &result);
      case Op::Sub: return !__builtin_sub_overflow(a, b, &result);
      case Op::Mul: return !__builtin_mul_overflow(a, b, &result);
      default:
        if (b <= 0) return false;
        result = term.op == Op::FloorDiv ? a / b - (a % b < 0 ? 1 : 0) : a % b + (a % b < 0 ? b : 0);
        return true;
    }
  }

  /// Whether the term is `(a - b) % c`, and the linear form of the difference shows that to be 0.
  bool is_zero_remainder(const Term& term) const {
    if (!is_applied(term, Op::FloorMod) || !is_applied(term.operands[0], Op::Sub)) return false;
    int64_t divisor = 0;
    if (!small_index(term.operands[1], divisor) || divisor <= 0) return false;
    const std::optional<LinearForm> form =
        linear(term.operands[0].operands[0], term.operands[0].operands[1], -1);
    return form && is_multiple(*form, divisor, kMaxLinearSteps);
  }

  Facts facts_of_variable(const Term& term) const {
    const Binding& bound = binding(term);
    if (bound.rest != nullptr) return bound.rest->rest_facts();
    if (bound.axes != nullptr) {
      if (const std::optional<Scalar> known = fixed_entry(term)) return Facts::of_value(*known);
    }
    const UOp node = bound_node(term);
    return node ? node.facts() : Facts::of_type(term.dtype);
  }

  Facts facts(const Term& term) const {
    if (term.kind == Term::Kind::Variable) return facts_of_variable(term);
    if (const std::optional<Scalar> known = value(term)) return Facts::of_value(*known);
    if (term.kind != Term::Kind::Apply) return Facts::of_type(term.dtype);
    if (match_.is_symbolic && is_comparison(term) && term.operands[0].dtype == DType::Index)
      return size_comparison(term);

    std::array<Facts, 3> operands;
    for (size_t position = 0; position < term.operands.size(); ++position)
      operands[position] = facts(term.operands[position]);
    const Term& a = term.operands.front();
    const Term& b = term.operands.back();
    const bool compares = is_comparison(term);
    if (compares && node_of(a) && node_of(a) == node_of(b) && !operands[0].maybe_nan)
      return truth(term.op == Op::Eq || term.op == Op::Le);
    const Facts result = transfer(term.op, term.dtype, std::span(operands).first(term.operands.size()));

    // Only between two unknowns can something cancel.
    const bool may_cancel = a.dtype == DType::Index &&
                            (compares || term.op == Op::Add || term.op == Op::Sub) &&
                            !operands[0].is_point() && !operands[1].is_point();
    if (!may_cancel || result.is_point()) return result;
    const std::optional<LinearForm> form = linear(a, b, term.op == Op::Add ? 1 : -1);
    if (!form) return result;
    const Facts total = facts_of(*form);
    return compares ? compared_with_zero(term.op, total) : total;
  }

  /// The linear form of `a + sign * b`.
  std::optional<LinearForm> linear(const Term& a, const Term& b, int64_t sign) const {
    LinearForm sum;
    if (!add_to(sum, a, 1) || !add_to(sum, b, sign)) return std::nullopt;
    return linear_form(sum.summands, sum.constant, kMaxLinearSteps);
  }

  /// Gives false if the term is not linear in its variables, or its numbers leave 64 bits.
  bool add_to(LinearForm& sum, const Term& term, Wide wide_scale) const {
    const auto scale = static_cast<int64_t>(wide_scale);
    if (scale != wide_scale) return false;
    if (const UOp node = node_of(term)) {
      sum.summands.push_back({node, scale});
      return true;
    }
    if (term.kind == Term::Kind::Variable && binding(term).rest != nullptr) {
      const Chain& rest = *binding(term).rest;
      if (rest.op() != Op::Add) return false;
      for (const size_t position : rest.available()) sum.summands.push_back({rest[position], scale});
      return true;
    }
    if (is_applied(term, Op::Neg, Op::Add, Op::Sub, Op::Mul)) {
      const Term& a = term.operands.front();
      const Term& b = term.operands.back();
      if (term.op == Op::Neg) return add_to(sum, a, -wide_scale);
      if (term.op == Op::Add) return add_to(sum, a, scale) && add_to(sum, b, scale);
      if (term.op == Op::Sub) return add_to(sum, a, scale) && add_to(sum, b, -wide_scale);
      if (term.op == Op::Mul) {
        if (const std::optional<Wide> factor = index_value(b)) return add_to(sum, a, *factor * scale);
        if (const std::optional<Wide> factor = index_value(a)) return add_to(sum, b, *factor * scale);
      }
    }
    const std::optional<Wide> constant = index_value(term);
    return constant && !__builtin_add_overflow(sum.constant, *constant * scale, &sum.constant);
  }

  std::optional<Wide> index_value(const Term& term) const {
    if (int64_t small = 0; small_index(term, small)) return small;
    const std::optional<Scalar> known = value(term);
    return known ? std::optional(known->as_int()) : std::nullopt;
  }

  const Match& match_;
  size_t axis_;
};

}  // namespace

bool is_established(const Term& clause, const Match& match) {
  const size_t axes = clause.rank_class < 0 ? 1 : match.ranks[clause.rank_class];
  for (size_t axis = 0; axis < axes; ++axis) {
    if (!Knowledge(match, axis).shows(clause)) return false;
  }
  return true;
}

std::optional<Scalar> known_value(const Term& term, const Match& match, size_t axis) {
  return Knowledge(match, axis).value(term);
}

std::optional<Scalar> value_of_literals(const Term& term) {
  const auto needs_a_match = [](const Term& part) {
    return part.kind != Term::Kind::Literal && part.kind != Term::Kind::Apply;
  };
  return contains(term, needs_a_match) ? std::nullopt : known_value(term, Match());
}

std::optional<Size> known_size(const Term& term, const Match& match, size_t axis) {
  try {
    return Knowledge(match, axis).size(term);
  } catch (const InputError&) {
    return std::nullopt;  // too large for a Size
  }
}

}  // namespace tenet
