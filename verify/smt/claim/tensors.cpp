// A tensor is its sizes, which are unknowns, and a function from positions to elements.

#include "rules/engine/match.h"
#include "verify/smt/claim/claim.h"

namespace tenet::smt {

List Claim::list_of(const Term& list, const Scope& scope) {
  return {list.rank_class, [this, &list, scope](const z3::expr& axis) {
            Scope on_axis = scope;
            on_axis.axis = axis;
            const Value entry = scalar(list.operands[0], on_axis);
            if (reading_.over_reals && !entry.undefined.is_false())
              throw Unsupported("a list's entry may have no value");
            return entry.term;
          }};
}

List Claim::list_of(int variable) {
  const Variable& declared = instance_.variables[size_owners_[variable]];
  const DType type = declared.kind == Variable::Kind::Tensor ? DType::Index : declared.dtype;
  // Beyond a list's ends, its entries could be anything.
  const AtAxis anything = [this, &declared, type](const z3::expr& axis) {
    return theory_.unknown(declared.name + ".entry", type,
                           Exprs{axes_.whole_axis(declared.rank_class, axis)});
  };
  return axes_.listed(declared.rank_class, lists_[variable], anything);
}

Claim::Layout Claim::layout(const Term& term, const Scope& scope) {
  if (!is_tensor(term, instance_)) return {{}, query_.truth(true)};
  if (term.operands.empty()) return {list_of(term.variable), axes_.none_negative(list_of(term.variable))};
  if (term.kind == Term::Kind::Move) return moved_layout(term, scope);
  if (term.kind == Term::Kind::Reduce) return reduced_layout(term, scope);
  if (term.kind == Term::Kind::Call) return call_layout(term, scope);
  if (term.kind != Term::Kind::Apply) return directed_layout(term, scope);
  Layout common = {{}, query_.truth(true)};
  for (const Term& operand : term.operands) {
    const Layout part = layout(operand, scope);
    common.well_formed = common.well_formed && part.well_formed;
    if (!part.sizes.at) continue;
    if (common.sizes.at) common.well_formed = common.well_formed && axes_.equal(common.sizes, part.sizes);
    if (!common.sizes.at) common.sizes = part.sizes;
  }
  return common;
}

// The same sizes as `layout` gives, but for calls without the cost of what makes them well formed.
List Claim::sizes_of(const Term& term, const Scope& scope) {
  if (term.kind == Term::Kind::Call) return sizes_of(*term.callee->result, {&term, scope});
  return is_variable(term) && is_tensor(term, instance_) ? list_of(term.variable) : layout(term, scope).sizes;
}

Claim::Layout Claim::moved_layout(const Term& move, const Scope& scope) {
  Layout source = layout(move.operands[0], scope);
  if (move.op == Op::Flip) return source;
  const List from = source.sizes;
  const List first = list_of(move.operands[1], scope);
  const List last = list_of(move.operands.back(), scope);
  const auto moved = [&](const AtAxis& size, const z3::expr& condition) {
    return Layout{{move.rank_class, size},
                  source.well_formed && axes_.none_negative(first) && axes_.none_negative(last) && condition};
  };
  const auto on_every_axis = [&](const AtAxis& condition) {
    return axes_.on_every(move.rank_class, condition);
  };
  switch (move.op) {
    case Op::Reshape: return moved(last.at, axes_.count(from) == axes_.count(last));
    case Op::Expand:
      return moved(last.at, on_every_axis([&](const z3::expr& a) {
                     return from.at ? from.at(a) == 1 || from.at(a) == last.at(a) : query_.truth(true);
                   }));
    case Op::Shrink:
      return moved(last.at,
                   on_every_axis([&](const z3::expr& a) { return first.at(a) + last.at(a) <= from.at(a); }));
    case Op::Pad:
      return moved([=](const z3::expr& a) { return first.at(a) + from.at(a) + last.at(a); },
                   query_.truth(true));
    case Op::Permute:
      return moved([=](const z3::expr& a) { return from.at(first.at(a)); }, axes_.is_permutation(first));
    default: fail<InternalError>("the prover has no `{}`", move.op);
  }
}

z3::expr Claim::offset_of(const Position& position, const List& sizes) {
  return position.offset ? *position.offset : axes_.offset(*position.indices, sizes);
}

List Claim::indices_of(const Position& position, const List& sizes) {
  return position.indices ? *position.indices : axes_.indices(*position.offset, sizes);
}

DType Claim::element_type(DType type) const {
  const bool may_choose =
      type == DType::Bool && !encoding_.units && (instance_.is_directed || has_whole_ops(instance_));
  return encoding_.opaque_elements && !may_choose ? DType::Index : type;
}

z3::expr Claim::tensor_at(int variable, const Position& position) {
  if (const auto unit = units_.find(variable); unit != units_.end())
    return unit_element(variable, unit->second, position).term;
  const Variable& tensor = instance_.variables[variable];
  const List sizes = list_of(variable);
  if (notes_places_) places_[variable].push_back(indices_of(position, sizes));
  const Exprs place = by_offset_ ? Exprs{offset_of(position, sizes)}
                                 : axes_.arguments(instance_.variables[size_owners_[variable]].name,
                                                   indices_of(position, sizes));
  // Where an element is not real, the other aspect shows that it makes no difference.
  return case_.aspect == Aspect::Values ? theory_.unknown(tensor.name, element_type(tensor.dtype), place)
                                        : unknown_input(tensor.name, element_type(tensor.dtype), place);
}

Claim::Value Claim::element(const Term& term, const Position& position, const Scope& scope) {
  if (++work_ > kMaxWork) throw Unsupported("the rule is too large to encode");
  if (!is_tensor(term, instance_))
    return element_type(term) == term.dtype ? scalar(term, scope) : opaque_scalar(term);
  if (term.kind == Term::Kind::Vjp) return jacobian_entry(term, position, scope);
  if (term.kind == Term::Kind::Direction) {
    return zero_unless(query_.truth(term.variable == instance_.pattern.operands[1].variable),
                       unit_element(term.variable, direction_.value(), position), term.dtype);
  }
  if (is_variable(term)) return input(element_type(term), tensor_at(term.variable, position));
  if (term.kind == Term::Kind::Apply) {
    std::vector<Value> operands;
    operands.reserve(term.operands.size());
    for (const Term& operand : term.operands) operands.push_back(element(operand, position, scope));
    return applied_to_elements(term, operands);
  }
  const List sizes = sizes_of(term, scope);
  if (term.kind == Term::Kind::Call)
    return element(*term.callee->result, {&term, scope, indices_of(position, sizes)});
  if (term.kind == Term::Kind::Reduce) return reduced_element(term, indices_of(position, sizes), scope);
  if (term.kind != Term::Kind::Move) return directed_element(term, indices_of(position, sizes), scope);
  if (term.op == Op::Reshape) return element(term.operands[0], {.offset = offset_of(position, sizes)}, scope);
  return moved_element(term, indices_of(position, sizes), scope);
}

Claim::Value Claim::moved_element(const Term& move, const List& indices, const Scope& scope) {
  if (!is_tensor(move.operands[0], instance_)) return element(move.operands[0], {}, scope);
  const List from = layout(move.operands[0], scope).sizes;
  const List written = list_of(move.operands[1], scope);
  const List list = move.op == Op::Permute ? axes_.inverse(written) : written;
  const List source = {move.rank_class, [=, op = move.op](const z3::expr& axis) {
                         if (op == Op::Permute) return indices.at(list.at(axis));
                         const z3::expr index = indices.at(axis);
                         switch (op) {
                           case Op::Expand: return z3::ite(from.at(axis) == 1, axis.ctx().int_val(0), index);
                           case Op::Shrink: return index + list.at(axis);
                           case Op::Pad: return index - list.at(axis);
                           default: return z3::ite(list.at(axis), from.at(axis) - 1 - index, index);
                         }
                       }};
  const bool has_strides =
      any_term(instance_, [](const Term& term) { return term.kind == Term::Kind::Stride; });
  for (const int axis : instance_.given) {
    if (move.op == Op::Shrink && has_strides && is_scalar(instance_.variables[axis]))
      axes_.relate_slab(scope.scalars[axis], from, list, list_of(move.operands[2], scope), indices, source);
  }
  Value moved = element(move.operands[0], {source}, scope);
  return move.op == Op::Pad ? padded(axes_.are_within(source, from), moved, move.dtype) : moved;
}

Claim::Value Claim::padded(const z3::expr& is_inside, const Value& value, DType type) {
  if (!unit_plan_ || !unit_plan_->counts || unit_plan_->ignores_padding)
    return zero_unless(is_inside, value, element_type(type));
  return {z3::ite(is_inside, value.term, theory_.unknown("padding", DType::Index)), query_.truth(false)};
}

Claim::Value Claim::applied_to_elements(const Term& term, const std::vector<Value>& operands) {
  const bool compares_indices = term.dtype == DType::Bool && term.operands.back().dtype == DType::Index;
  return encoding_.opaque_elements && (encoding_.units || !compares_indices)
             ? opaque_application(term, operands)
             : applied(term, operands);
}

// The names here do not show the types, so that one proof serves them all.
Claim::Value Claim::opaque_application(const Term& term, const std::vector<Value>& operands) {
  Exprs terms;
  for (const Value& operand : operands) terms.push_back(operand.term);
  const auto has_value = [&](const z3::expr& value) { return Value{value, query_.truth(false)}; };
  if (term.op == Op::Where) return has_value(z3::ite(terms[0], terms[1], terms[2]));
  if (unit_plan_)
    return has_value(term.op == combiner(unit_plan_->tree) ? terms[0] + terms[1] : terms[0] * terms[1]);
  const std::tuple signature(term.op, term.operands.back().dtype, term.dtype);
  const std::string name =
      fmt::format("op!{}", opaque_ops_.try_emplace(signature, opaque_ops_.size()).first->second);
  const z3::expr value = theory_.unknown(name, element_type(term), terms);
  if (instance_.is_directed) return has_value(value);
  if (has_flag(term.op, Commutative))
    query_.define(value == theory_.unknown(name, element_type(term), Exprs{terms[1], terms[0]}));
  // The integer 0 stands for the zero of each type, and a cast keeps that.
  if (term.op == Op::Cast && terms[0].is_int() && value.is_int()) query_.define(terms[0] != 0 || value == 0);
  return has_value(value);
}

/// A term that has the same value at every position.
Claim::Value Claim::opaque_scalar(const Term& term) {
  const std::optional<Scalar> known = value_of_literals(term);
  if (known && known->bits() == 0) return {query_.integer(0), query_.truth(false)};
  const std::string text =
      fmt::format("{} {}", term.dtype, print_term(known ? literal_term(*known) : term, instance_));
  const size_t number = opaque_scalars_.try_emplace(text, opaque_scalars_.size()).first->second;
  return {theory_.unknown(fmt::format("scalar!{}", number), DType::Index), query_.truth(false)};
}

Claim::Position Claim::any_position(const List& sizes) {
  const List indices = axes_.fresh(sizes.rank_class);
  return {indices, by_offset_ ? std::optional(axes_.offset(indices, sizes)) : std::nullopt};
}

// The position is free, so this may only be negated: then it says that the sides differ somewhere.
z3::expr Claim::tensors_agree(const Scope& scope) {
  const List sizes = layout(instance_.pattern, scope).sizes;
  const Layout result = layout(instance_.result, scope);
  z3::expr same_shape = axes_.equal(sizes, result.sizes);
  if (same_shape.is_false()) return same_shape;
  z3::expr fits = result.well_formed && same_shape;
  if (case_.aspect == Aspect::Definedness && !reading_.over_reals) return fits;
  if (!unit_plan_) {
    const z3::expr same = elements_agree(instance_.pattern, instance_.result, scope);
    return case_.aspect == Aspect::Values ? z3::implies(fits, same) : fits && same;
  }
  for (const int variable : unit_plan_->units) make_unit(variable);
  const Term& source = *unit_plan_->source;
  const Term& target = *unit_plan_->result;
  return z3::implies(fits, axes_.equal(sizes_of(source, scope), sizes_of(target, scope)) &&
                               elements_agree(source, target, scope));
}

z3::expr Claim::elements_agree(const Term& source, const Term& result, const Scope& scope) {
  const List sizes = sizes_of(source, scope);
  const Position position = any_position(sizes);
  Scope in_result = scope;
  in_result.in_result = true;
  z3::expr same = query_.truth(true);
  if (case_.aspect == Aspect::Definedness) {
    notes_places_ = true;
    const Value after = element(result, position, in_result);
    notes_places_ = false;
    same = element(source, position, scope).undefined || !after.undefined;
  } else {
    const Value before = element(source, position, scope);
    const Value after = element(result, position, in_result);
    const DType type = element_type(source);
    if (case_.aspect == Aspect::Whole) {
      same = agree(type, before, after, false);
    } else {
      // On units, wrapped integers are equal as they stand if they are congruent.
      same = before.undefined || after.undefined ||
             (unit_plan_ ? before.term == after.term : theory_.same(type, before.term, after.term));
    }
  }
  const z3::expr is_inside = axes_.are_within(*position.indices, sizes);
  const bool needs_elements = reading_.over_reals && !instance_.is_directed && reduces_tensors(instance_);
  return z3::implies(needs_elements ? is_inside && has_elements(scope) : is_inside, same);
}

// The rewriter keeps a rule over the reals from empty tensors, whose reductions mask all that they hold.
z3::expr Claim::has_elements(const Scope& scope) {
  Exprs parts;
  for_each_term(instance_.pattern, [&](const Term& term) {
    if (!is_tensor(term, instance_) || (!is_variable(term) && term.kind != Term::Kind::Move)) return;
    const List sizes = sizes_of(term, scope);
    parts.push_back(
        axes_.on_every(sizes.rank_class, [&](const z3::expr& axis) { return sizes.at(axis) > 0; }));
  });
  return query_.all(parts);
}

}  // namespace tenet::smt
