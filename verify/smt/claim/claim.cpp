#include "verify/smt/claim/claim.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "verify/smt/one_bit.h"

namespace tenet::smt {
namespace {

/// By variable: the first tensor that a clause such as `dim(a) == dim(b)` gives the same sizes, or itself.
std::vector<int> size_owners_in(const RuleInstance& instance) {
  std::vector<int> owners(instance.variables.size());
  std::iota(owners.begin(), owners.end(), 0);
  const auto is_sizes = [](const Term& term) {
    return term.kind == Term::Kind::Dim && term.operands.empty();
  };
  for (const Term& clause : instance.guard) {
    if (!applies(clause, Op::Eq) || !std::ranges::all_of(clause.operands, is_sizes)) continue;
    const auto [first, later] =
        std::minmax({owners[clause.operands[0].variable], owners[clause.operands[1].variable]});
    std::ranges::replace(owners, later, first);
  }
  return owners;
}

}  // namespace

Claim::Claim(z3::context& context, const Reading& reading, const Case& part, Encoding encoding,
             const Deadline& deadline)
    : reading_(reading),
      instance_(reading.instance),
      case_(part),
      query_(context, deadline),
      theory_(query_, encoding, reading.over_reals),
      axes_(query_, part.ranks, instance_.spatial_of),
      names_non_finite_(names_non_finite(instance_)),
      lists_(instance_.variables.size()),
      size_owners_(size_owners_in(instance_)),
      by_offset_((is_at_any_rank(part) && instance_.is_directed) ||
                 any_term(instance_, [](const Term& term) { return term.op == Op::Reshape; })),
      encoding_(encoding),
      unit_plan_(encoding.units ? plan_with_units(reading) : std::nullopt),
      places_(instance_.variables.size()) {
  for (size_t position = 0; position < instance_.variables.size(); ++position) {
    const Variable& variable = instance_.variables[position];
    scope_.scalars.push_back(is_scalar(variable) ? any_value(position) : z3::expr(context));
    const DType entry_type = variable.kind == Variable::Kind::Tensor ? DType::Index : variable.dtype;
    if (std::cmp_not_equal(size_owners_[position], position)) {
      lists_[position] = lists_[size_owners_[position]];
      continue;
    }
    for (int64_t axis = 0; variable.rank_class >= 0 && axis < part.ranks[variable.rank_class]; ++axis) {
      lists_[position].push_back(
          part.lists.empty() ? theory_.unknown(fmt::format("{}.{}", variable.name, axis), entry_type)
                             : theory_.literal(Scalar::from_int(entry_type, part.lists[position][axis])));
    }
  }
  // These bring symbols of their own, which cannot be made within a statement about every axis.
  for_each_term(instance_, [&](const Term& term) {
    if (term.kind != Term::Kind::Inverse && term.kind != Term::Kind::Stride) return;
    const List list = list_of(term.variable);
    derived_lists_[{term.kind, term.variable}] =
        term.kind == Term::Kind::Inverse ? axes_.inverse(list) : axes_.strides(list);
  });
  if (part.split && !part.split->excluded && is_scalar(instance_.variables[part.split->variable])) {
    scope_.scalars[part.split->variable] = theory_.literal(part.split->values[0]);
  }
  Exprs extents;
  for (const Induction& induction : part.inductions) {
    const std::optional<z3::expr>& before = predecessors_.emplace_back(
        induction.is_step ? std::optional(query_.fresh("k", context.int_sort())) : std::nullopt);
    extents.push_back(before ? *before + 1 : query_.integer(induction.start));
  }
  scope_ = with_extents(extents);
}

z3::expr Claim::any_value(int variable) {
  const auto& [name, kind, type, rank_class, is_constant] = instance_.variables[variable];
  const bool shows_bits = any_term(instance_, [&](const Term& term) {
    return applies(term, Op::Bitcast) && is_variable(term.operands[0]) &&
           term.operands[0].variable == variable;
  });
  return shows_bits && is_float(type) && !reading_.over_reals ? theory_.unknown_fields(name, type)
                                                              : unknown_input(name, type);
}

// Over the reals, a variable may still be infinite or NaN: if the pattern masks such a value, the result must
// too. Directed rules are the exception, because passes apply them only to real numbers.
z3::expr Claim::unknown_input(const std::string& name, DType type, std::span<const z3::expr> arguments) {
  return reading_.over_reals && is_float(type) && !instance_.is_directed
             ? theory_.unknown_extended(name, type, arguments)
             : theory_.unknown(name, type, arguments);
}

z3::expr Claim::all_inputs_are_real(const Scope& scope) const {
  Exprs parts;
  for (size_t variable = 0; variable < instance_.variables.size(); ++variable) {
    if (is_scalar(instance_.variables[variable])) parts.push_back(!is_not_real(scope.scalars[variable]));
  }
  return query_.all(parts);
}

Claim::Scope Claim::with_extents(const Exprs& extents) const {
  Scope scope = scope_;
  scope.inducted = extents;
  for (size_t position = 0; const Induction& induction : case_.inductions) {
    if (!induction.folds_only) scope.scalars[induction.variable] = extents[position];
    ++position;
  }
  return scope;
}

/// The hypotheses of the inductions: the claim wherever some of the extents that take a step are one less.
void Claim::assume_smaller_cases() {
  for (unsigned lowered = 1; lowered < 1U << predecessors_.size(); ++lowered) {
    Exprs extents = scope_.inducted;
    bool exists = true;
    for (size_t position = 0; position < extents.size(); ++position) {
      if ((lowered >> position & 1U) == 0) continue;
      exists &= predecessors_[position].has_value();
      extents[position] = predecessors_[position].value_or(extents[position]);
    }
    if (!exists) continue;
    const Scope before = with_extents(extents);
    const z3::expr applied_before = premise(before);
    assumed_.push_back(z3::implies(applied_before, conclusion(before)));
  }
}

z3::expr Claim::failure() {
  assumed_ = {scope_of_case(), premise(scope_)};
  assume_smaller_cases();
  return finished(!conclusion(scope_));
}

z3::expr Claim::application() {
  assumed_ = {scope_of_case(), premise(scope_)};
  if (!reading_.no_nans && !reading_.over_reals) return finished(query_.truth(true));
  const Position position = any_position(layout(instance_.pattern, scope_).sizes);
  return finished(!element(instance_.pattern, position, scope_).undefined);
}

z3::expr Claim::finished(const z3::expr& formula) {
  theory_.add_exponential_laws();
  theory_.add_product_laws();
  assumed_.push_back(within_limit());
  std::ranges::copy(run_laws_, std::back_inserter(assumed_));
  if (!case_.split || case_.split->excluded || is_scalar(instance_.variables[case_.split->variable]))
    return query_.definitions() && query_.all(assumed_) && formula;
  // A pattern spells out what a `let` names, so the value goes in wherever that term stands.
  const Scalar value = case_.split->values[0];
  z3::expr_vector subject(query_.context());
  z3::expr_vector literal(query_.context());
  subject.push_back(subject_of_split());
  literal.push_back(theory_.literal(value));
  const z3::expr is_the_case = theory_.same(value.dtype(), subject[0], literal[0]);
  return is_the_case && query_.definitions() &&
         (query_.all(assumed_) && formula).substitute(subject, literal);
}

z3::expr Claim::subject_of_split() {
  const int variable = case_.split.value().variable;
  return is_scalar(instance_.variables[variable]) ? scope_.scalars[variable] : defined(variable, scope_).term;
}

z3::expr Claim::scope_of_case() {
  Exprs parts;
  for (size_t position = 0; position < predecessors_.size(); ++position) {
    if (const std::optional<z3::expr>& before = predecessors_[position])
      parts.push_back(*before >= query_.integer(case_.inductions[position].start));
  }
  if (case_.above) {
    z3::expr is_above = query_.truth(false);
    for (int rank_class = 0; rank_class < instance_.rank_classes; ++rank_class)
      is_above = either(is_above, axes_.rank(rank_class) > *case_.above);
    parts.push_back(is_above);
  }
  if (case_.split && case_.split->excluded) {
    for (const Scalar value : case_.split->values)
      parts.push_back(!theory_.same(value.dtype(), subject_of_split(), theory_.literal(value)));
  }
  return query_.all(parts);
}

z3::expr Claim::within_limit() {
  if (!case_.limit) return query_.truth(true);
  Exprs parts = search_limits_;
  // An index may have to name the last axis.
  int64_t magnitude = *case_.limit;
  for (const int64_t rank : case_.ranks) magnitude = std::max(magnitude, rank - 1);
  const z3::expr limit = query_.integer(magnitude);
  for (size_t position = 0; position < instance_.variables.size(); ++position) {
    const Variable& variable = instance_.variables[position];
    const bool unbounded =
        variable.dtype == DType::Index || (is_float(variable.dtype) && reading_.over_reals);
    if (is_scalar(variable) && unbounded)
      parts.push_back(z3::abs(real_part(scope_.scalars[position])) <= limit);
    for (const z3::expr& entry : lists_[position]) {
      if (entry.is_int()) parts.push_back(z3::abs(entry) <= limit);
    }
  }
  return query_.all(parts);
}

z3::expr Claim::premise(const Scope& scope) {
  Exprs parts;
  for (const Term* pattern : patterns_of(instance_)) parts.push_back(layout(*pattern, scope).well_formed);
  for (const int extent : extent_variables(instance_)) parts.push_back(scope.scalars[extent] >= 0);
  for (size_t position = 0; position < scope.inducted.size(); ++position)
    parts.push_back(scope.inducted[position] <= scope.scalars[case_.inductions[position].variable]);
  for (int variable = 0; variable < std::ssize(instance_.variables); ++variable) {
    const DType type = instance_.variables[variable].dtype;
    const z3::expr& value = scope.scalars[variable];
    if (uses_bound(instance_, Term::Kind::Lo, variable)) {
      parts.push_back(theory_.apply(Op::Le, type, DType::Bool, {bound(Term::Kind::Lo, variable), value}));
    }
    if (uses_bound(instance_, Term::Kind::Hi, variable)) {
      parts.push_back(theory_.apply(Op::Le, type, DType::Bool, {value, bound(Term::Kind::Hi, variable)}));
    }
  }
  if (reading_.over_reals) {
    // The rewriter keeps such a rule from an empty reduction, which masks all that its body uses.
    for_each_term(instance_.pattern, [&](const Term& term) {
      if (term.kind == Term::Kind::Fold)
        parts.push_back(extent_of(term, scope) > 0 || all_inputs_are_real(scope));
    });
  }
  if (!instance_.is_directed && (calls_named_ops(instance_) || mentions_rank(instance_))) {
    for (int rank_class = 0; rank_class < instance_.rank_classes; ++rank_class)
      parts.push_back(axes_.rank(rank_class) >= 0);
  }
  for (const Term& clause : instance_.guard) {
    const auto holds = [&](const z3::expr& axis) {
      Scope on_axis = scope;
      on_axis.axis = axis;
      on_axis.is_decided = reading_.over_reals;
      return scalar(clause, on_axis).term;
    };
    parts.push_back(clause.rank_class < 0 ? holds(query_.integer(0))
                                          : axes_.on_every(clause.rank_class, holds));
  }
  return query_.all(parts);
}

z3::expr Claim::conclusion(const Scope& scope) {
  if (instance_.rank_classes > 0) return tensors_agree(scope);
  if (instance_.effects) return refines(*instance_.effects, scope);
  const Term& pattern = instance_.pattern;
  const Term& result = instance_.result;
  Exprs parts;
  for_each_term(result, [&](const Term& term) {
    if (term.kind == Term::Kind::Fold) parts.push_back(extent_of(term, scope) >= 0);
  });

  // Equal weights say more than equal totals, and an induction needs that.
  const std::optional<Op> op = regrouped_op(pattern) ? regrouped_op(pattern) : regrouped_op(result);
  const bool weighs =
      reading_.reorders && op && starts_from_identity(pattern, *op) && starts_from_identity(result, *op);
  const Value source = weighs ? weight(pattern, *op, scope) : scalar(pattern, scope);
  parts.push_back(
      agree(pattern.dtype, source, weighs ? weight(result, *op, scope) : scalar(result, scope), weighs));
  return query_.all(parts);
}

// That some choice of the pattern's will do is shown by naming one. Where none of these does, the rule may
// still be true, which is why only a replay can refute it.
z3::expr Claim::refines(const Effects& effects, const Scope& scope) {
  constexpr size_t kMostWays = 64;
  const DType type = instance_.result.dtype;
  const Value result = scalar(instance_.result, scope);
  std::vector<Scope> ways = {scope};
  for (const int choice : effects.source_choices) {
    const DType own = instance_.variables[choice].dtype;
    Exprs candidates;
    for (const int other : effects.result_choices) {
      if (instance_.variables[other].dtype == own) candidates.push_back(scope.scalars[other]);
    }
    if (own == type) candidates.push_back(result.term);
    for (const int plain : {0, -1, 1}) candidates.push_back(theory_.literal(Scalar::from_int(own, plain)));
    const std::vector<Scope> earlier = std::exchange(ways, {});
    for (const z3::expr& candidate : candidates) {
      for (const Scope& way : earlier) {
        if (ways.size() < kMostWays) ways.emplace_back(way).scalars[choice] = candidate;
      }
    }
  }
  z3::expr any = query_.truth(false);
  for (const Scope& way : ways) {
    const z3::expr values_agree = agree(type, scalar(instance_.pattern, way), result, false);
    any = either(any, defined(effects.are_refined, way).term &&
                          z3::implies(defined(effects.values_matter, way).term, values_agree));
  }
  return any;
}

z3::expr Claim::agree(DType type, const Value& source, const Value& result, bool are_weights) {
  z3::expr same = encoding_.one_bit ? agree_at_any_bit(query_, source.term, result.term)
                                    : theory_.same(type, source.term, result.term);
  if (reading_.over_reals) {
    same = same && !result.undefined;
  } else if (reading_.no_signed_zeros && is_float(type) && !are_weights) {
    same = same || (source.term.mk_is_zero() && result.term.mk_is_zero());
  }
  return either(source.undefined, same);
}

Claim::Value Claim::input(DType type, const z3::expr& term) const {
  if (!is_float(type)) return {term, query_.truth(false)};
  if (reading_.over_reals && !names_non_finite_) return {real_part(term), is_not_real(term)};
  if (!reading_.no_nans) return {term, query_.truth(false)};
  return {term, reading_.over_reals ? is_nan(term) : term.mk_is_nan()};
}

z3::expr Claim::bound(Term::Kind kind, int variable) {
  const Variable& bounded = instance_.variables[variable];
  return theory_.unknown(bounded.name + (kind == Term::Kind::Lo ? ".lo" : ".hi"), bounded.dtype);
}

z3::expr Claim::function_at(int variable, std::span<const z3::expr> indices) {
  const Variable& function = instance_.variables[variable];
  return unknown_input(function.name, function.dtype, indices);
}

/// `f[e, ...]` or `p[e]`.
Claim::Value Claim::subscripted(const Term& term, const Scope& scope) {
  Exprs indices;
  z3::expr undefined = query_.truth(false);
  for (const Term& operand : term.operands) {
    const Value index = scalar(operand, scope);
    indices.push_back(index.term);
    undefined = either(undefined, index.undefined);
  }
  if (term.rank_class >= 0) return {list_of(term.variable).at(indices[0]), undefined};
  std::ranges::copy(indices, std::back_inserter(lists_[term.variable]));
  return {function_at(term.variable, indices), undefined};
}

Claim::Value Claim::scalar(const Term& term, const Scope& scope) {
  if (++work_ > kMaxWork) throw Unsupported("the rule is too large to encode");
  if (const std::optional<Op> op = reading_.reorders ? regrouped_op(term) : std::nullopt) {
    return regrouped(term, *op, scope);
  }
  if (reading_.over_reals && !scope.is_decided && !is_float(term.dtype) &&
      is_made_of_constants(term, instance_)) {
    Scope within = scope;
    within.is_decided = true;
    return scalar(term, within);
  }
  const auto leaf = [&](const z3::expr& value) {
    return scope.is_decided ? Value{value, query_.truth(false)} : input(term.dtype, value);
  };
  switch (term.kind) {
    case Term::Kind::Literal: return leaf(theory_.literal(term.value));
    case Term::Kind::Variable:
    case Term::Kind::Rest:
      if (is_let(term, instance_)) return defined(term.variable, scope);
      if (term.rank_class < 0) return leaf(scope.scalars[term.variable]);
      [[fallthrough]];
    case Term::Kind::Dim: {
      if (term.operands.empty()) return leaf(list_of(term.variable).at(scope.axis.value()));
      const Value axis = scalar(term.operands[0], scope);
      return {list_of(term.variable).at(axis.term), axis.undefined};
    }
    case Term::Kind::Lo:
    case Term::Kind::Hi: return leaf(bound(term.kind, term.variable));
    case Term::Kind::Axis: return leaf(scope.axis.value());
    case Term::Kind::Inverse:
    case Term::Kind::Stride:
      return leaf(derived_lists_.at({term.kind, term.variable}).at(scope.axis.value()));
    case Term::Kind::Rank: return leaf(axes_.rank(instance_.variables[term.variable].rank_class));
    case Term::Kind::Vjp: {
      const Value tangent = scalar(term.operands[3], scope);
      return {scalar(term.operands[2], scope).term * tangent.term, tangent.undefined};
    }
    case Term::Kind::At: {
      const Value entry = subscripted(term, scope);
      const Value read = leaf(entry.term);
      return {read.term, either(entry.undefined, read.undefined)};
    }
    case Term::Kind::Fold: return fold_value(term, scope);
    case Term::Kind::Apply: {
      std::vector<Value> operands;
      operands.reserve(term.operands.size());
      for (const Term& operand : term.operands) operands.push_back(scalar(operand, scope));
      return scope.is_decided ? decided(term, operands) : applied(term, operands);
    }
    default: fail<InternalError>("`{}` is not a scalar", print_term(term, instance_));
  }
}

/// Encodes a `let` once for each choice of the scalars, which an induction varies.
Claim::Value Claim::defined(int variable, const Scope& scope) {
  Exprs scalars;
  for (size_t other = 0; other < instance_.variables.size(); ++other) {
    if (is_scalar(instance_.variables[other])) scalars.push_back(scope.scalars[other]);
  }
  const Exprs value = query_.remember(fmt::format("let {} {}", variable, scope.is_decided), scalars, [&] {
    const auto [term, undefined] = scalar(instance_.definition_of(variable), scope);
    return Exprs{term, undefined};
  });
  return {value[0], value[1]};
}

Claim::Value Claim::applied(const Term& term, const std::vector<Value>& operands) {
  const DType type = term.operands.back().dtype;
  Exprs terms;
  z3::expr undefined = query_.truth(false);
  for (const Value& operand : operands) {
    terms.push_back(operand.term);
    undefined = either(undefined, operand.undefined);
  }
  constexpr std::array kBeyondQuotients = {Op::Add, Op::Sub, Op::Fma, Op::Sqrt, Op::Exp, Op::Log};
  const bool is_unknown =
      reading_.only_quotients && is_float(type) && std::ranges::count(kBeyondQuotients, term.op) != 0;
  const z3::expr result = is_unknown ? theory_.opaque(term.op, type, term.dtype, terms)
                                     : theory_.apply(term.op, type, term.dtype, terms);
  if (term.op == Op::Where && !undefined.is_false()) {
    // Programs use `where` to mask what has no value, so the other branch must not count.
    return {result,
            either(operands[0].undefined, z3::ite(terms[0], operands[1].undefined, operands[2].undefined))};
  }
  if (reading_.over_reals && is_float(type))
    undefined = either(undefined, theory_.outside_domain(term.op, terms));
  return {result, either(undefined, input(term.dtype, result).undefined)};
}

Claim::Value Claim::decided(const Term& term, const std::vector<Value>& operands) {
  const DType type = term.operands.back().dtype;
  Exprs terms;
  for (const Value& operand : operands) terms.push_back(operand.term);
  if (!is_float(type) && !is_float(term.dtype))
    return {theory_.apply(term.op, type, term.dtype, terms), query_.truth(false)};
  // A real number does not show the sign of a zero, so equal operands alone do not make equal results.
  const Exprs value = query_.remember(fmt::format("{} {}", type, print_term(term, instance_)), terms, [&] {
    std::vector<Scalar> landmarks;
    for_each_term(instance_, [&](const Term& part) {
      if (part.kind == Term::Kind::Literal && std::ranges::count(landmarks, part.value) == 0)
        landmarks.push_back(part.value);
    });
    const std::string name = fmt::format("rounded!{}", rounded_count_++);
    return Exprs{theory_.apply_rounded(term.op, type, term.dtype, terms, name, landmarks)};
  });
  return {value[0], query_.truth(false)};
}

}  // namespace tenet::smt
