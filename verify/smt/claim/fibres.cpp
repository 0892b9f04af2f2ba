// A reduction of a tensor is an unknown, of which the solver is told only what is true of every one, at the
// few steps that a proof can need. Any choice of those steps is sound.

#include "verify/smt/claim/claim.h"

namespace tenet::smt {
namespace {

/// Each step of interest is a copy of the reduction's terms, and of all the reductions within them.
constexpr size_t kMostSteps = 8;

/// `marked` on the marked axes, and `other` on the rest.
List mixed(const List& marks, const List& marked, const List& other) {
  return {marks.rank_class,
          [=](const z3::expr& axis) { return z3::ite(marks.at(axis), marked.at(axis), other.at(axis)); }};
}

int reduction_depth(const Term& term) {
  int depth = 0;
  for (const Term& operand : term.operands) depth = std::max(depth, reduction_depth(operand));
  return depth + (term.kind == Term::Kind::Reduce || term.kind == Term::Kind::ScatterSum ? 1 : 0);
}

/// Whether some op of the rule has no real value for some operands, or masks one that has none.
bool has_partial_ops(const RuleInstance& instance) {
  const auto is_partial = [](const auto& term) {
    return term.op == Op::Div || term.op == Op::Sqrt || term.op == Op::Log || term.op == Op::Pow ||
           (term.op == Op::Where && !std::is_same_v<decltype(term), const OpTerm&>);
  };
  return any_term(instance, [&](const Term& term) {
    return is_partial(term) ||
           (term.callee != nullptr && std::ranges::any_of(term.callee->terms, is_partial));
  });
}

}  // namespace

Claim::Scope Claim::within_reduction(Scope scope) {
  ++scope.reductions_around;
  return scope;
}

z3::expr Claim::any_axis() const { return query_.context().int_const("axis!any"); }

Claim::Layout Claim::reduced_layout(const Term& reduce, const Scope& scope) {
  const auto [sizes, well_formed] = layout(reduce.operands[0], scope);
  const List ones = {reduce.rank_class, [this](const z3::expr& /*axis*/) { return query_.integer(1); }};
  return {mixed(list_of(reduce.operands[1], scope), ones, sizes), well_formed};
}

Claim::Value Claim::reduced_element(const Term& reduce, const List& indices, const Scope& scope) {
  const Term& tensor = reduce.operands[0];
  const Fibre fibre = {
      .term = &reduce,
      .reduction = reduce.reduction,
      .dtype = reduce.dtype,
      .marks = list_of(reduce.operands[1], scope),
      .sizes = sizes_of(tensor, scope),
      .indices = indices,
      .body = [=, this, &tensor](const List& at) { return element(tensor, {at}, within_reduction(scope)); },
      .steps_of_interest = [=, this, &tensor] { return places_of_interest(tensor, scope); },
      .is_innermost = !instance_.is_directed && !contains(tensor, reduces_a_tensor)};
  // The index on a marked axis makes no difference.
  z3::expr_vector mark(query_.context());
  z3::expr_vector unmarked(query_.context());
  mark.push_back(fibre.marks.at(any_axis()));
  unmarked.push_back(query_.truth(false));
  z3::expr index = indices.at(any_axis());
  return remembered_reduction(fibre, print_term(reduce, instance_), index.substitute(mark, unmarked), scope);
}

z3::expr Claim::is_in(const Fibre& fibre, const List& indices) {
  return axes_.on_every(indices.rank_class, [&](const z3::expr& axis) {
    return z3::ite(fibre.marks.at(axis), within(indices.at(axis), fibre.sizes.at(axis)),
                   indices.at(axis) == fibre.indices.at(axis));
  });
}

// Equal fibres share one unknown, because each new unknown adds a lemma for every earlier one.
Claim::Value Claim::remembered_reduction(const Fibre& fibre, const std::string& name, const z3::expr& index,
                                         const Scope& scope) {
  const Exprs value = query_.remember(fmt::format("{} {}", fibre.term->dtype, name), {index.simplify()}, [&] {
    const auto [term, undefined] = new_reduction(fibre, scope);
    return Exprs{term, undefined};
  });
  return {value[0], value[1]};
}

Claim::Value Claim::new_reduction(Fibre fibre, const Scope& scope) {
  const std::string name = fmt::format("fold!{}", reduce_count_++);
  const DType type = element_type(fibre.dtype);
  const bool meets_a_unit = contains(*fibre.term, [&](const Term& part) {
    return part.kind == Term::Kind::Direction || (is_variable(part) && units_.contains(part.variable));
  });
  if (meets_a_unit && unit_plan_) {
    // Unlike an `unknown`, a sum of wrapped integers may be outside its type.
    return sift(fibre, query_.call(name, {}, theory_.sort(type)), steps_of(fibre));
  }
  const z3::expr value = theory_.unknown(name, type);
  if (meets_a_unit && fibre.reduction == ReduceKind::Sum) {
    for (List probe : probes_) {
      if (probe.rank_class != fibre.marks.rank_class) continue;
      if (const Term& operand = fibre.term->operands[0]; operand.op == Op::Shrink)
        probe = moved_place(operand, probe, scope);
      sift(fibre, value, {probe});
    }
  } else if (case_.aspect != Aspect::Definedness || has_partial_ops(instance_)) {
    fibre.in_result = scope.in_result;
    fibre.depth = instance_.is_directed ? reduction_depth(*fibre.term) : scope.reductions_around;
    relate_to_others(fibre, value);
    if (!contains(instance_.result, reduces_a_tensor)) add_empty_reduction(fibre, value);
  }
  const bool matters = reading_.over_reals && case_.aspect != Aspect::Values;
  return {value, matters ? has_no_value(fibre, scope) : query_.truth(false)};
}

std::vector<List> Claim::steps_of(const Fibre& fibre) {
  std::vector<List> steps;
  Exprs known;
  for (const List& place : fibre.steps_of_interest ? fibre.steps_of_interest() : std::vector<List>()) {
    const List step = mixed(fibre.marks, place, fibre.indices);
    const z3::expr key = step.at(any_axis()).simplify();
    if (std::ranges::any_of(known, [&](const z3::expr& other) { return z3::eq(key, other); })) continue;
    known.push_back(key);
    steps.push_back(step);
  }
  if (steps.size() > kMostSteps) throw Unsupported("a reduction has too many steps of interest");
  return steps;
}

void Claim::add_empty_reduction(const Fibre& fibre, const z3::expr& value) {
  const Value first = element(literal_term(first_total(fibre.reduction, fibre.dtype)), {}, scope_);
  if (!first.undefined.simplify().is_false() || is_extended(first.term)) return;
  const z3::expr has_terms = axes_.on_every(fibre.marks.rank_class, [&](const z3::expr& axis) {
    return !fibre.marks.at(axis) || fibre.sizes.at(axis) != 0;
  });
  query_.define(has_terms || theory_.same(element_type(fibre.dtype), value, first.term));
}

// The solver chooses the culprit, and would rather that the pattern had a value. So the pattern is also held
// to the steps at which it reads what the result does.
z3::expr Claim::has_no_value(const Fibre& fibre, const Scope& scope) {
  const int rank_class = fibre.marks.rank_class;
  std::vector<List> culprits;
  if (case_.aspect == Aspect::Definedness && !scope.in_result) {
    culprits = steps_of(fibre);
    const List first = {rank_class, [this](const z3::expr& /*axis*/) { return query_.integer(0); }};
    culprits.push_back(mixed(fibre.marks, first, fibre.indices));
  } else {
    culprits.push_back(mixed(fibre.marks, axes_.fresh(rank_class), fibre.indices));
  }
  z3::expr undefined = query_.truth(false);
  for (const List& culprit : culprits) {
    const Value term = fibre.body(culprit);
    if (is_extended(term.term))
      throw Unsupported("over the reals, a reduction may meet an infinity or a NaN");
    if (!term.undefined.is_false()) undefined = either(undefined, term.undefined && is_in(fibre, culprit));
  }
  const bool starts_infinite =
      fibre.reduction == ReduceKind::Maximum || fibre.reduction == ReduceKind::Minimum;
  if (!starts_infinite || !is_float(fibre.dtype)) return undefined;
  return either(undefined, !axes_.on_every(rank_class, [&](const z3::expr& axis) {
    return !fibre.marks.at(axis) || fibre.sizes.at(axis) > 0;
  }));
}

// Tells the solver that the sum is that of its terms at these steps, unless some other term is not zero.
Claim::Value Claim::sift(const Fibre& fibre, const z3::expr& sum, const std::vector<List>& steps) {
  const DType type = element_type(fibre.dtype);
  const List other = mixed(fibre.marks, axes_.fresh(fibre.marks.rank_class), fibre.indices);
  z3::expr is_other = is_in(fibre, other);
  Value total = {theory_.literal(Scalar::from_int(type, 0)), query_.truth(false)};
  for (size_t position = 0; position < steps.size(); ++position) {
    z3::expr is_new = is_in(fibre, steps[position]);
    for (const List& earlier : std::span(steps).first(position))
      is_new = is_new && !axes_.equal(steps[position], earlier);
    const Value term = zero_unless(is_new, fibre.body(steps[position]), type);
    total = {position == 0 ? term.term : total.term + term.term, either(total.undefined, term.undefined)};
    is_other = is_other && !axes_.equal(other, steps[position]);
  }
  const Value stray = fibre.body(other);
  query_.define((is_other && stray.term != 0) || sum == total.term);
  return {sum,
          stray.undefined.is_false() ? total.undefined : total.undefined || (is_other && stray.undefined)};
}

void Claim::relate_to_others(const Fibre& fibre, const z3::expr& value) {
  std::vector<Fibre> forms = {fibre};
  const bool may_change_axis = !instance_.is_directed && any_term(instance_, [](const Term& term) {
    return term.kind == Term::Kind::Call || term.op == Op::Permute;
  });
  if (may_change_axis && fibre.term->kind == Term::Kind::Reduce) forms.push_back(as_line(fibre));
  for (const Fibre& form : forms) {
    for (const auto& [other, other_value] : std::vector(fibres_)) {
      if (instance_.is_directed || other.in_result != form.in_result) relate(form, value, other, other_value);
    }
    fibres_.emplace_back(form, value);
  }
}

/// The fibre as one with a lone counter, which is what it is if just one axis is marked.
Claim::Fibre Claim::as_line(const Fibre& box) {
  const int rank_class = box.marks.rank_class;
  const z3::expr marked = query_.fresh("marked", query_.context().int_sort());
  const z3::expr is_marked = within(marked, axes_.rank(rank_class)) && box.marks.at(marked);
  query_.define(is_marked ||
                axes_.on_every(rank_class, [&](const z3::expr& axis) { return !box.marks.at(axis); }));
  const auto line_of = [&](const z3::expr& entry) {
    return List{axes_.line(), [entry](const z3::expr& /*axis*/) { return entry; }};
  };
  Fibre line = box;
  line.marks = line_of(query_.truth(true));
  line.sizes = line_of(box.sizes.at(marked));
  line.indices = line_of(query_.integer(0));
  line.body = [=, this](const List& step) {
    return box.body(with_entry(box.indices, marked, step.at(query_.integer(0))));
  };
  line.condition = is_marked && axes_.on_every(rank_class, [&](const z3::expr& axis) {
    return axis == marked || !box.marks.at(axis);
  });
  return line;
}

// Two reductions are equal, unless their extents differ or the terms at some step do.
void Claim::relate(const Fibre& a, const z3::expr& a_value, const Fibre& b, const z3::expr& b_value) {
  const auto traits = [](const Fibre& fibre) {
    return std::tuple(fibre.reduction, fibre.dtype, fibre.marks.rank_class);
  };
  if (traits(a) != traits(b) || (a.depth != b.depth && !(a.is_innermost && b.is_innermost))) return;
  z3::expr are_alike = axes_.on_every(a.marks.rank_class, [&](const z3::expr& axis) {
    return a.marks.at(axis) == b.marks.at(axis) &&
           z3::implies(a.marks.at(axis), a.sizes.at(axis) == b.sizes.at(axis));
  });
  for (const Fibre* fibre : {&a, &b}) {
    if (fibre->condition) are_alike = are_alike && *fibre->condition;
  }
  const List step = axes_.fresh(a.marks.rank_class);
  const List in_a = mixed(a.marks, step, a.indices);
  const z3::expr same_terms =
      theory_.same(element_type(a.dtype), a.body(in_a).term, b.body(mixed(b.marks, step, b.indices)).term);
  query_.define(!are_alike || (is_in(a, in_a) && !same_terms) || a_value == b_value);
}

/// Where a place in the operand of a movement op comes to lie.
List Claim::moved_place(const Term& move, const List& place, const Scope& scope) {
  const List list = list_of(move.operands[1], scope);
  const List from = sizes_of(move.operands[0], scope);
  return {move.rank_class, [=, op = move.op](const z3::expr& axis) {
            switch (op) {
              case Op::Permute: return place.at(list.at(axis));
              case Op::Shrink: return place.at(axis) - list.at(axis);
              case Op::Pad: return place.at(axis) + list.at(axis);
              case Op::Flip:
                return z3::ite(list.at(axis), from.at(axis) - 1 - place.at(axis), place.at(axis));
              default: return place.at(axis);
            }
          }};
}

std::vector<List> Claim::places_of_interest(const Term& term, const Scope& scope) {
  if (!is_tensor(term, instance_)) return {};
  if (is_variable(term)) return places_[term.variable];
  if (term.kind == Term::Kind::Call) return places_of_interest(*term.callee->result, {&term, scope});
  std::vector<List> places;
  for (const Term& operand : term.operands)
    std::ranges::copy(places_of_interest(operand, scope), std::back_inserter(places));
  for (List& place : places) {
    if (term.op == Op::Reshape) {
      place = axes_.indices(axes_.offset(place, sizes_of(term.operands[0], scope)), sizes_of(term, scope));
    } else if (term.kind == Term::Kind::Move) {
      place = moved_place(term, place, scope);
    } else if (term.kind == Term::Kind::Reduce) {
      place = with_first_zero(place, sizes_of(term, scope));
    }
  }
  return places;
}

}  // namespace tenet::smt
