// A tensor of known rank is its sizes, which are unknowns, and a function from positions to elements.

#include <algorithm>

#include "verify/smt/claim.h"
#include "verify/terms.h"

namespace tenet::smt {
namespace {

z3::expr product_of(const Query& query, const Exprs& sizes) {
  z3::expr product = query.integer(1);
  for (const z3::expr& size : sizes) product = product * size;
  return product;
}

/// Whether the lists are as long as each other and `test` holds of each pair of entries.
z3::expr all_pairs(const Query& query, const Exprs& a, const Exprs& b, const auto& test) {
  Exprs parts = {query.truth(a.size() == b.size())};
  for (size_t axis = 0; axis < std::min(a.size(), b.size()); ++axis) parts.push_back(test(a[axis], b[axis]));
  return query.all(parts);
}

z3::expr none_negative(const Query& query, const Exprs& values) {
  Exprs parts;
  for (const z3::expr& value : values) parts.push_back(value >= 0);
  return query.all(parts);
}

}  // namespace

Exprs Claim::on_each_axis(const Term& term, int rank_class, Scope scope) {
  Exprs entries;
  for (scope.axis = 0; scope.axis < case_.ranks.at(rank_class); ++scope.axis) {
    const Value entry = scalar(term.operands[0], scope);
    if (reading_.over_reals && !entry.undefined.is_false())
      throw Unsupported("a list's entry may have no value");
    entries.push_back(entry.term);
  }
  return entries;
}

z3::expr Claim::entry_at(const Exprs& list, const z3::expr& position, const z3::expr& otherwise) const {
  z3::expr entry = otherwise;
  for (int axis = 0; axis < std::ssize(list); ++axis) entry = z3::ite(position == axis, list[axis], entry);
  return entry;
}

z3::expr Claim::offset_of(const Position& position, const Exprs& sizes) const {
  if (position.offset) return *position.offset;
  z3::expr offset = query_.integer(0);
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    offset = offset * sizes[axis] + position.indices->at(axis);
  return offset;
}

// Every offset within a tensor belongs to some indices within its sizes.
Exprs Claim::indices_of(const Position& position, const Exprs& sizes) {
  if (position.indices) return *position.indices;
  Exprs key = sizes;
  key.push_back(*position.offset);
  return query_.remember("indices", key, [&] {
    Exprs indices;
    while (indices.size() < sizes.size()) indices.push_back(query_.fresh("i", query_.context().int_sort()));
    const z3::expr is_inside =
        none_negative(query_, sizes) && within(*position.offset, product_of(query_, sizes));
    query_.define(z3::implies(is_inside, all_pairs(query_, indices, sizes, within) &&
                                             offset_of({indices}, sizes) == *position.offset));
    return indices;
  });
}

Claim::Layout Claim::layout(const Term& term, const Scope& scope) {
  if (!is_tensor(term, instance_)) return {{}, query_.truth(true)};
  if (is_variable(term)) return {lists_[term.variable], none_negative(query_, lists_[term.variable])};
  if (term.kind == Term::Kind::Move) return moved_layout(term, scope);
  Layout common = {{}, query_.truth(true)};
  for (const Term& operand : term.operands) {
    const Layout part = layout(operand, scope);
    common.well_formed = common.well_formed && part.well_formed;
    if (part.sizes.empty()) continue;
    if (common.sizes.empty()) common.sizes = part.sizes;
    common.well_formed = common.well_formed && all_pairs(query_, common.sizes, part.sizes, std::equal_to());
  }
  return common;
}

Claim::Layout Claim::moved_layout(const Term& move, const Scope& scope) {
  const auto [from, source_is_well_formed] = layout(move.operands[0], scope);
  if (move.op == Op::Flip) return {from, source_is_well_formed};
  const Exprs first = on_each_axis(move.operands[1], move.rank_class, scope);
  const Exprs last = on_each_axis(move.operands.back(), move.rank_class, scope);
  Exprs sizes = last;
  Exprs conditions = {source_is_well_formed, none_negative(query_, first), none_negative(query_, last)};
  if (move.op == Op::Reshape) conditions.push_back(product_of(query_, from) == product_of(query_, sizes));
  for (int axis = 0; move.op != Op::Reshape && axis < std::ssize(from); ++axis) {
    switch (move.op) {
      case Op::Expand: conditions.push_back(from[axis] == 1 || from[axis] == sizes[axis]); break;
      case Op::Shrink: conditions.push_back(first[axis] + sizes[axis] <= from[axis]); break;
      case Op::Pad: sizes[axis] = first[axis] + from[axis] + last[axis]; break;
      case Op::Permute:
        conditions.push_back(first[axis] < query_.integer(std::ssize(from)));
        for (int earlier = 0; earlier < axis; ++earlier) conditions.push_back(first[earlier] != first[axis]);
        sizes[axis] = entry_at(from, first[axis], query_.integer(0));
        break;
      default: fail<InternalError>("the prover has no `{}`", move.op);
    }
  }
  return {sizes, query_.all(conditions)};
}

z3::expr Claim::tensor_at(int variable, const Position& position) {
  const Variable& tensor = instance_.variables[variable];
  const Exprs& sizes = lists_[variable];
  return theory_.unknown(tensor.name, opaque_elements_ ? DType::Index : tensor.dtype,
                         by_offset_ ? Exprs{offset_of(position, sizes)} : indices_of(position, sizes));
}

Claim::Value Claim::element(const Term& term, const Position& position, const Scope& scope) {
  if (!is_tensor(term, instance_)) return scalar(term, scope);
  if (is_variable(term)) return input(element_type(term), tensor_at(term.variable, position));
  if (term.kind == Term::Kind::Apply) {
    std::vector<Value> operands;
    operands.reserve(term.operands.size());
    for (const Term& operand : term.operands) operands.push_back(element(operand, position, scope));
    return applied(term, operands);
  }
  const Exprs sizes = layout(term, scope).sizes;
  if (term.op == Op::Reshape) return element(term.operands[0], {.offset = offset_of(position, sizes)}, scope);
  return moved_element(term, indices_of(position, sizes), scope);
}

Claim::Value Claim::moved_element(const Term& move, const Exprs& indices, const Scope& scope) {
  const Exprs from = layout(move.operands[0], scope).sizes;
  const Exprs list = on_each_axis(move.operands[1], move.rank_class, scope);
  Exprs source = indices;
  for (int axis = 0; axis < std::ssize(from); ++axis) {
    const z3::expr& index = indices[axis];
    switch (move.op) {
      case Op::Expand: source[axis] = z3::ite(from[axis] == 1, query_.integer(0), index); break;
      case Op::Shrink: source[axis] = index + list[axis]; break;
      case Op::Pad: source[axis] = index - list[axis]; break;
      case Op::Flip: source[axis] = z3::ite(list[axis], from[axis] - 1 - index, index); break;
      default:
        for (size_t to = 0; to < from.size(); ++to)
          source[axis] = z3::ite(list[to] == axis, indices[to], source[axis]);
    }
  }
  Value moved = element(move.operands[0], {source}, scope);
  if (move.op != Op::Pad) return moved;
  const z3::expr is_inside = all_pairs(query_, source, from, within);
  const DType type = element_type(move);
  const z3::expr zero = theory_.literal(Scalar::from_int(type, 0));
  return {theory_.apply(Op::Where, type, type, {is_inside, moved.term, zero}),
          moved.undefined.is_false() ? moved.undefined : is_inside && moved.undefined};
}

Claim::Position Claim::any_position(const Exprs& sizes) {
  Position position = {Exprs()};
  while (position.indices->size() < sizes.size()) {
    position.indices->push_back(query_.fresh("i", query_.context().int_sort()));
  }
  position.offset = offset_of(position, sizes);
  return position;
}

// The position is free, so this may only be negated: then it says that the sides differ somewhere.
z3::expr Claim::tensors_agree(const Scope& scope) {
  const Exprs sizes = layout(instance_.pattern, scope).sizes;
  const Layout result = layout(instance_.result, scope);
  if (result.sizes.size() != sizes.size()) return query_.truth(false);
  const Position position = any_position(sizes);
  const Value source = element(instance_.pattern, position, scope);
  const z3::expr same =
      agree(element_type(instance_.pattern), source, element(instance_.result, position, scope), false);
  return result.well_formed && all_pairs(query_, sizes, result.sizes, std::equal_to()) &&
         z3::implies(all_pairs(query_, *position.indices, sizes, within), same);
}

}  // namespace tenet::smt
