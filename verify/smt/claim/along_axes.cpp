// The tensor terms of directed rules. A Reduce or a scatter is an unknown, of which the solver is told only
// what is true of every one, at the few positions that a proof can need.

#include "rules/language/subterms.h"
#include "verify/prover/tangent.h"
#include "verify/smt/claim/claim.h"

namespace tenet::smt {
namespace {

using Kind = Term::Kind;

List with_entry(const List& list, const z3::expr& axis, const z3::expr& entry) {
  return {list.rank_class,
          [=](const z3::expr& other) { return z3::ite(other == axis, entry, list.at(other)); }};
}

/// `marked` on the marked axes, and `other` on the rest.
List mixed(const List& marks, const List& marked, const List& other) {
  return {marks.rank_class,
          [=](const z3::expr& axis) { return z3::ite(marks.at(axis), marked.at(axis), other.at(axis)); }};
}

int reduce_depth(const Term& term) {
  int depth = 0;
  for (const Term& operand : term.operands) depth = std::max(depth, reduce_depth(operand));
  return depth + (term.kind == Kind::Reduce || term.kind == Kind::ScatterSum ? 1 : 0);
}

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
  if (term.kind == Kind::Reduce) {
    const List ones = {term.rank_class, [this](const z3::expr& /*axis*/) { return query_.integer(1); }};
    return {mixed(list_of(term.operands[1], scope), ones, first.sizes), first.well_formed};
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
  if (term.kind == Kind::Reduce) {
    const auto body = [=, this, &first](const List& at) { return element(first, {at}, scope); };
    return reduce_value({&term, list_of(term.operands[1], scope), layout(first, scope).sizes, indices, body},
                        scope);
  }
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
  return reduce_value({&term, marks, layout(term.operands[1], scope).sizes, indices, body}, scope);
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

z3::expr Claim::is_in(const Fibre& fibre, const List& indices) {
  return axes_.on_every(indices.rank_class, [&](const z3::expr& axis) {
    return z3::ite(fibre.marks.at(axis), within(indices.at(axis), fibre.sizes.at(axis)),
                   indices.at(axis) == fibre.indices.at(axis));
  });
}

// Fibres with the same indices on the unmarked axes share one unknown, because each new unknown adds a lemma
// for every earlier one.
Claim::Value Claim::reduce_value(const Fibre& fibre, const Scope& scope) {
  z3::context& context = query_.context();
  const z3::expr axis = context.int_const("axis!any");
  z3::expr_vector mark(context);
  z3::expr_vector unmarked(context);
  mark.push_back(fibre.marks.at(axis));
  unmarked.push_back(query_.truth(false));
  z3::expr index = fibre.indices.at(axis);
  // The terms of a scatter_sum depend on the index along its axis too.
  index = (fibre.term->kind == Kind::Reduce ? index.substitute(mark, unmarked) : index).simplify();
  const Exprs value = query_.remember(
      fmt::format("{} {}", fibre.term->dtype, print_term(*fibre.term, instance_)), {index}, [&] {
        const auto [term, undefined] = new_reduce(fibre, scope);
        return Exprs{term, undefined};
      });
  return {value[0], value[1]};
}

Claim::Value Claim::new_reduce(const Fibre& fibre, const Scope& scope) {
  const Term& reduce = *fibre.term;
  const z3::expr value = theory_.unknown(fmt::format("fold!{}", reduce_count_++), element_type(reduce));
  const bool meets_a_probe = contains(reduce, [&](const Term& part) {
    return part.kind == Kind::Direction || (is_variable(part) && units_.contains(part.variable));
  });
  if (meets_a_probe && (counts_elements_ || reduce.reduction == ReduceKind::Sum)) {
    for (const List& probe : probes_) {
      if (probe.rank_class == reduce.rank_class) sift(fibre, value, probe, scope);
    }
  } else {
    for (const auto& [other, other_value] : std::vector(fibres_)) relate(fibre, value, other, other_value);
    fibres_.emplace_back(fibre, value);
  }
  if (!reading_.over_reals && !reading_.no_nans) return {value, query_.truth(false)};
  if (!reading_.over_reals) throw Unsupported("`no_nans` does not extend to a fold of a tensor");
  const List culprit = mixed(fibre.marks, axes_.fresh(reduce.rank_class), fibre.indices);
  auto [element, undefined] = fibre.body(culprit);
  if (is_extended(element)) throw Unsupported("over the reals, a fold may meet an infinity or a NaN");
  if (!undefined.is_false()) undefined = undefined && is_in(fibre, culprit);
  const bool starts_infinite =
      reduce.reduction == ReduceKind::Maximum || reduce.reduction == ReduceKind::Minimum;
  if (!starts_infinite || !is_float(reduce.dtype)) return {value, undefined};
  return {value, either(undefined, !axes_.on_every(reduce.rank_class, [&](const z3::expr& axis) {
            return !fibre.marks.at(axis) || fibre.sizes.at(axis) > 0;
          }))};
}

// Tells the solver that the sum equals its term at `probe`, unless some other term is not zero.
void Claim::sift(const Fibre& fibre, const z3::expr& sum, List probe, const Scope& scope) {
  if (const Term& operand = fibre.term->operands[0]; operand.op == Op::Shrink) {
    probe.at = [whole = probe.at, start = list_of(operand.operands[1], scope).at](const z3::expr& axis) {
      return whole(axis) - start(axis);
    };
  }
  const List other = mixed(fibre.marks, axes_.fresh(probe.rank_class), fibre.indices);
  const DType type = element_type(*fibre.term);
  query_.define((is_in(fibre, other) && !axes_.equal(other, probe) && fibre.body(other).term != 0) ||
                sum == zero_unless(is_in(fibre, probe), fibre.body(probe), type).term);
}

// Two reductions are equal, unless their extents differ or the terms at some step do.
void Claim::relate(const Fibre& a, const z3::expr& a_value, const Fibre& b, const z3::expr& b_value) {
  const auto traits = [](const Term& reduce) {
    return std::tuple(reduce.reduction, reduce.dtype, reduce.rank_class, reduce_depth(reduce));
  };
  if (traits(*a.term) != traits(*b.term)) return;
  const z3::expr same_extents = axes_.on_every(a.marks.rank_class, [&](const z3::expr& axis) {
    return a.marks.at(axis) == b.marks.at(axis) &&
           z3::implies(a.marks.at(axis), a.sizes.at(axis) == b.sizes.at(axis));
  });
  const List step = axes_.fresh(a.marks.rank_class);
  const List in_a = mixed(a.marks, step, a.indices);
  const z3::expr same_terms =
      theory_.same(element_type(*a.term), a.body(in_a).term, b.body(mixed(b.marks, step, b.indices)).term);
  query_.define(!same_extents || (is_in(a, in_a) && !same_terms) || a_value == b_value);
}

Claim::Value Claim::unit_element(int tensor, const Position& one, const Position& position) {
  const z3::expr is_there = position.indices ? axes_.equal(*position.indices, *one.indices)
                                             : *position.offset == offset_of(one, list_of(tensor));
  const DType type = element_type(instance_.variables[tensor].dtype);
  return zero_unless(is_there, input(type, theory_.literal(Scalar::from_int(type, 1))), type);
}

z3::expr Claim::make_unit(int tensor) {
  const List indices = probes_.emplace_back(axes_.fresh(instance_.variables[tensor].rank_class));
  units_.emplace(tensor, Position{indices});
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

Claim::Value Claim::opaque_application(const Term& term, const std::vector<Value>& operands) {
  Exprs terms;
  for (const Value& operand : operands) terms.push_back(operand.term);
  if (counts_elements_) return {terms[0] + terms[1], query_.truth(false)};
  if (term.op == Op::Where) return {z3::ite(terms[0], terms[1], terms[2]), query_.truth(false)};
  // Names that do not show the types let one proof serve them all.
  const std::tuple signature(term.op, term.operands.back().dtype, term.dtype);
  const size_t number = opaque_ops_.try_emplace(signature, opaque_ops_.size()).first->second;
  return {theory_.unknown(fmt::format("op!{}", number), element_type(term), terms), query_.truth(false)};
}

}  // namespace tenet::smt
