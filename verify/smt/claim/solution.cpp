// Reads the values of a rule's variables out of the solver's model.

#include <algorithm>

#include "ir/eval/compare.h"
#include "verify/smt/claim/claim.h"

namespace tenet::smt {

std::optional<Assignment> Claim::read(const z3::model& model) {
  if (is_at_any_rank(case_) || (encoding_.opaque_elements && !case_.limit)) return std::nullopt;
  Assignment assignment = {.ranks = case_.ranks};
  for (int variable = 0; variable < std::ssize(instance_.variables); ++variable) {
    std::optional<Assigned> assigned = read(model, variable);
    if (!assigned) return std::nullopt;
    assignment.variables.push_back(std::move(*assigned));
  }
  return assignment;
}

std::optional<Assigned> Claim::read(const z3::model& model, int variable) {
  const Variable& declared = instance_.variables[variable];
  bool readable = true;
  const auto value_of = [&](DType type, const z3::expr& term) {
    const std::optional<Scalar> value = theory_.read(model, type, term);
    readable = readable && value;
    return value.value_or(Scalar::from_int(type, 0));
  };
  const auto index_of = [&](const z3::expr& term) {
    return static_cast<int64_t>(value_of(DType::Index, term).as_int());
  };

  Assigned assigned;
  Exprs terms;
  if (is_scalar(declared)) terms = {scope_.scalars[variable]};
  if (declared.kind == Variable::Kind::PerAxis) terms = lists_[variable];
  if (declared.kind == Variable::Kind::Function) {
    const size_t count = index_count(variable, instance_);
    for (size_t first = 0; first < lists_[variable].size(); first += count) {
      const std::span indices = std::span(lists_[variable]).subspan(first, count);
      Ints position;
      std::ranges::transform(indices, std::back_inserter(position), index_of);
      if (std::ranges::count(assigned.positions, position) != 0) continue;
      assigned.positions.push_back(position);
      terms.push_back(function_at(variable, indices));
    }
  }
  if (declared.kind == Variable::Kind::Tensor) {
    int64_t span = 1;
    for (const z3::expr& size : lists_[variable]) {
      assigned.shape.push_back(index_of(size));
      if (assigned.shape.back() < 0 || assigned.shape.back() > kMaxExampleSize / span) return std::nullopt;
      span *= std::max<int64_t>(assigned.shape.back(), 1);
    }
    for (int64_t offset = 0; offset < element_count(assigned.shape); ++offset) {
      // Such a solution gives only the sizes and the lists.
      if (encoding_.opaque_elements || encoding_.units) {
        assigned.values.push_back(Scalar::from_int(declared.dtype, 0));
        continue;
      }
      Exprs indices;
      for (const int64_t index : coordinates_of(offset, assigned.shape))
        indices.push_back(query_.integer(index));
      const Position position = {axes_.listed(declared.rank_class, indices, std::identity()),
                                 query_.integer(offset)};
      terms.push_back(tensor_at(variable, position));
    }
  }
  for (const z3::expr& term : terms) assigned.values.push_back(value_of(declared.dtype, term));
  for (const Term::Kind kind : {Term::Kind::Lo, Term::Kind::Hi}) {
    if (!uses_bound(instance_, kind, variable)) continue;
    (kind == Term::Kind::Lo ? assigned.lo : assigned.hi) = value_of(declared.dtype, bound(kind, variable));
  }
  return readable ? std::optional(std::move(assigned)) : std::nullopt;
}

}  // namespace tenet::smt
