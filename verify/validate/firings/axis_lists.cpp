#include "verify/validate/firings/axis_lists.h"

#include <utility>

#include "rules/language/term_kinds.h"

namespace tenet {

bool AxisLists::with_list(int variable, const Sizes& entries, const std::function<bool()>& next) {
  if (lists_[variable]) return lists_[variable] == entries && next();
  lists_[variable] = entries;
  const bool matched = next();
  lists_[variable].reset();
  return matched;
}

bool AxisLists::settle_ranks(std::span<const UOp> bound) {
  ranks_.assign(rule_.rank_classes, -1);
  for (size_t position = 0; position < bound.size(); ++position) {
    const Variable& variable = rule_.variables[position];
    if (variable.rank_class < 0) continue;
    if (variable.kind == Variable::Kind::Tensor) lists_[position] = bound[position].sizes();
    const int64_t rank = std::ssize(lists_[position].value());
    const int64_t before = std::exchange(ranks_[variable.rank_class], rank);
    if (before >= 0 && before != rank) return false;
  }
  set_spatial_ranks(rule_, ranks_);
  return true;
}

void AxisLists::on_each_axis(int rank_class, const std::function<void()>& body) {
  for (axis_ = 0; axis_ < (rank_class < 0 ? 1 : ranks_[rank_class]); ++axis_) body();
}

bool AxisLists::is_entry(const Term& term) const {
  using enum Term::Kind;
  return term.kind == Dim || term.kind == Rank || term.kind == Axis ||
         (term.variable >= 0 && rule_.variables[term.variable].kind == tenet::Variable::Kind::PerAxis);
}

std::optional<Size> AxisLists::entry(const Term& term, const Builder& build) const {
  if (term.kind == Term::Kind::Axis) return axis_;
  if (is_entry(term)) {
    const Sizes& list = lists_[term.variable].value();
    if (term.kind == Term::Kind::Rank) return std::ssize(list);
    const std::optional<Size> axis = term.operands.empty() ? axis_ : entry(term.operands[0], build);
    const bool exists =
        axis && axis->is_fixed() && axis->constant() >= 0 && axis->constant() < std::ssize(list);
    return exists ? std::optional(list[axis->constant()]) : std::nullopt;
  }
  if (applies(term, Op::Where)) {
    const std::optional<Size> condition = entry(term.operands[0], build);
    return condition ? entry(term.operands[*condition != 0 ? 1 : 2], build) : std::nullopt;
  }
  if (term.dtype == DType::Index &&
      (applies(term, Op::Add) || applies(term, Op::Sub) || applies(term, Op::Mul))) {
    const std::optional<Size> a = entry(term.operands[0], build);
    const std::optional<Size> b = entry(term.operands[1], build);
    if (!a || !b) return std::nullopt;
    return term.op == Op::Add ? *a + *b : term.op == Op::Sub ? *a - *b : *a * *b;
  }
  const UOp value = build(term);
  return value && value.is_const() ? std::optional<Size>(static_cast<int64_t>(value.value().as_int()))
                                   : std::nullopt;
}

std::optional<Sizes> AxisLists::entries(const Term& term, const Builder& build) {
  const bool is_list = term.kind == Term::Kind::List;
  std::optional<Sizes> all = Sizes();
  on_each_axis(is_list ? term.rank_class : -1, [&] {
    const std::optional<Size> one = entry(is_list ? term.operands[0] : term, build);
    if (!one) all.reset();
    if (all) all->push_back(*one);
  });
  return all;
}

}  // namespace tenet
