// The tensor terms of directed rules, and the units on which they and others are proved. Of a scatter, the
// solver is told only what is true of every one, at the few positions that a proof can need.

#include "rules/language/subterms.h"
#include "verify/prover/tangent.h"
#include "verify/smt/claim/claim.h"

namespace tenet::smt {
namespace {

using Kind = Term::Kind;

}  // namespace

Claim::Layout Claim::directed_layout(const Term& term, const Scope& scope) {
  const auto operand = [&](size_t position) {
    if (term.operands[position].kind != Kind::List) return layout(term.operands[position], scope);
    const List sizes = list_of(term.operands[position], scope);
    return Layout{sizes, axes_.none_negative(sizes)};
  };
  const Layout first = operand(0);
  if (term.kind == Kind::Vjp) {
    return {operand(1).sizes, first.well_formed && axes_.equal(first.sizes, operand(2).sizes)};
  }
  const z3::expr axis = scalar(term.operands.back(), scope).term;
  z3::expr well_formed = first.well_formed && within(axis, axes_.rank(term.rank_class));
  if (term.kind == Kind::Places) return {first.sizes, well_formed};
  const Layout positions = operand(1);
  well_formed = well_formed && positions.well_formed &&
                axes_.equal(with_entry(first.sizes, axis, positions.sizes.at(axis)), positions.sizes);
  if (term.kind == Kind::Gather) return {positions.sizes, well_formed};
  const Layout updates = operand(2);
  return {first.sizes, well_formed && updates.well_formed && axes_.equal(updates.sizes, positions.sizes)};
}

z3::expr Claim::place_in(const Term& positions, const List& indices, const Scope& scope) {
  const auto [place, undefined] = element(positions, {indices}, scope);
  if (!undefined.is_false()) throw Unsupported("a position may have no value");
  return theory_.apply(Op::Cast, element_type(positions), DType::Index, {place});
}

Claim::Value Claim::zero_unless(const z3::expr& condition, const Value& value, DType type) {
  return {theory_.apply(Op::Where, type, type,
                        {condition, value.term, theory_.literal(Scalar::from_int(type, 0))}),
          value.undefined.is_false() ? value.undefined : condition && value.undefined};
}

Claim::Value Claim::directed_element(const Term& term, const List& indices, const Scope& scope) {
  const Term& first = term.operands[0];
  const z3::expr axis = scalar(term.operands.back(), scope).term;
  if (term.kind == Kind::Places) return {indices.at(axis), query_.truth(false)};
  if (term.kind == Kind::Scatter) return scattered(term, indices, axis, scope);
  if (term.kind == Kind::Gather) {
    const z3::expr place = place_in(term.operands[1], indices, scope);
    return zero_unless(within(place, layout(first, scope).sizes.at(axis)),
                       element(first, {with_entry(indices, axis, place)}, scope), element_type(term));
  }
  const auto body = [=, this, &term](const List& at) {
    return zero_unless(place_in(term.operands[1], at, scope) == indices.at(axis),
                       element(term.operands[2], {at}, scope), element_type(term));
  };
  const List marks = {term.rank_class, [=](const z3::expr& other) { return other == axis; }};
  const Fibre fibre = {&term, ReduceKind::Sum, term.dtype, marks, sizes_of(term.operands[1], scope), indices,
                       body};
  return remembered_reduction(fibre, print_term(term, instance_), indices.at(any_axis()), scope);
}

// The winner is the last update that names the place, or -1 if none does.
Claim::Value Claim::scattered(const Term& scatter, const List& indices, const z3::expr& axis,
                              const Scope& scope) {
  const Term& positions = scatter.operands[1];
  const z3::expr count = layout(positions, scope).sizes.at(axis);
  const auto names_it = [=, this, &positions](const z3::expr& turn) {
    return within(turn, count) &&
           place_in(positions, with_entry(indices, axis, turn), scope) == indices.at(axis);
  };
  const Contest own = {query_.fresh("winner", query_.context().int_sort()), names_it};
  query_.define(own.winner == -1 || names_it(own.winner));
  const auto beats = [&](const Contest& contest, const z3::expr& turn) {
    query_.define(z3::implies(contest.names_it(turn), turn <= contest.winner));
  };
  // Positions that count upwards name each place in its own turn.
  if (contains(positions, [](const Term& part) { return part.kind == Kind::Places; }))
    beats(own, indices.at(axis));
  for (const List& probe : probes_) {
    if (probe.rank_class == indices.rank_class) beats(own, probe.at(axis));
  }
  for (const Contest& other : std::vector(contests_)) {
    beats(own, other.winner);
    beats(other, own.winner);
  }
  contests_.push_back(own);
  const Value update = element(scatter.operands[2], {with_entry(indices, axis, own.winner)}, scope);
  const Value kept = element(scatter.operands[0], {indices}, scope);
  const DType type = element_type(scatter);
  return {theory_.apply(Op::Where, type, type, {own.winner >= 0, update.term, kept.term}),
          z3::ite(own.winner >= 0, update.undefined, kept.undefined).simplify()};
}

Claim::Value Claim::unit_element(int tensor, const Position& one, const Position& position) {
  z3::expr is_there = position.indices ? axes_.equal(*position.indices, *one.indices)
                                       : *position.offset == offset_of(one, list_of(tensor));
  if (unit_plan_) {
    const z3::expr has_a_one = theory_.unknown(instance_.variables[tensor].name + ".has_a_one", DType::Bool);
    is_there = is_there && has_a_one;
  }
  const DType type = element_type(instance_.variables[tensor].dtype);
  return zero_unless(is_there, input(type, theory_.literal(Scalar::from_int(type, 1))), type);
}

z3::expr Claim::make_unit(int tensor) {
  const List indices = probes_.emplace_back(axes_.fresh(instance_.variables[tensor].rank_class));
  units_.emplace(tensor, Position{indices});
  places_[tensor] = {indices};
  return axes_.are_within(indices, list_of(tensor));
}

// The tangent and the result are both linear, so it is enough that one's matrix is the other's transpose.
Claim::Value Claim::jacobian_entry(const Term& vjp, const Position& position, const Scope& scope) {
  const int cotangent = vjp.operands[2].variable;
  if (!is_linear_in(instance_.result, cotangent))
    throw Unsupported("the result is not written as a linear function of the cotangent");
  probes_.push_back(*position.indices);
  direction_ = position;
  const z3::expr is_inside = make_unit(cotangent);
  const Value entry = element(vjp.operands[3], units_.at(cotangent), scope);
  return {entry.term, entry.undefined || !is_inside};
}

}  // namespace tenet::smt
