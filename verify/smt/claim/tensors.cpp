// A tensor is its sizes, which are unknowns, and a function from positions to elements.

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
  const Variable& declared = instance_.variables[variable];
  const DType type = declared.kind == Variable::Kind::Tensor ? DType::Index : declared.dtype;
  // Beyond a list's ends, its entries could be anything.
  const AtAxis anything = [this, &declared, type](const z3::expr& axis) {
    return theory_.unknown(declared.name + ".entry", type, {&axis, 1});
  };
  return axes_.listed(declared.rank_class, lists_[variable], anything);
}

Claim::Layout Claim::layout(const Term& term, const Scope& scope) {
  if (!is_tensor(term, instance_)) return {{}, query_.truth(true)};
  if (term.operands.empty()) return {list_of(term.variable), axes_.none_negative(list_of(term.variable))};
  if (term.kind == Term::Kind::Move) return moved_layout(term, scope);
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
                     return from.at(a) == 1 || from.at(a) == last.at(a);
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
  const bool may_choose = type == DType::Bool && instance_.is_directed && !counts_elements_;
  return opaque_elements_ && !may_choose ? DType::Index : type;
}

z3::expr Claim::tensor_at(int variable, const Position& position) {
  if (const auto unit = units_.find(variable); unit != units_.end())
    return unit_element(variable, unit->second, position).term;
  const Variable& tensor = instance_.variables[variable];
  const List sizes = list_of(variable);
  return unknown_input(
      tensor.name, element_type(tensor.dtype),
      by_offset_ ? Exprs{offset_of(position, sizes)} : axes_.entries(indices_of(position, sizes)));
}

Claim::Value Claim::element(const Term& term, const Position& position, const Scope& scope) {
  if (!is_tensor(term, instance_)) {
    if (element_type(term) != term.dtype) throw Unsupported("a scalar is no opaque element");
    return scalar(term, scope);
  }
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
    const bool is_opaque = opaque_elements_ && (counts_elements_ || term.dtype != DType::Bool ||
                                                term.operands.back().dtype != DType::Index);
    return is_opaque ? opaque_application(term, operands) : applied(term, operands);
  }
  const List sizes = layout(term, scope).sizes;
  if (term.kind != Term::Kind::Move) return directed_element(term, indices_of(position, sizes), scope);
  if (term.op == Op::Reshape) return element(term.operands[0], {.offset = offset_of(position, sizes)}, scope);
  return moved_element(term, indices_of(position, sizes), scope);
}

Claim::Value Claim::moved_element(const Term& move, const List& indices, const Scope& scope) {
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
  return move.op == Op::Pad ? zero_unless(axes_.are_within(source, from), moved, element_type(move)) : moved;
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
  if (counts_elements_) make_unit(instance_.pattern.operands[0].variable);
  const Position position = any_position(sizes);
  const Value source = element(instance_.pattern, position, scope);
  const z3::expr same =
      agree(element_type(instance_.pattern), source, element(instance_.result, position, scope), false);
  return result.well_formed && same_shape && z3::implies(axes_.are_within(*position.indices, sizes), same);
}

}  // namespace tenet::smt
