#include "rules/engine/chain.h"

#include <array>

#include "ir/core/build.h"

namespace tenet {

Chain::Chain(Op op, UOp root) : op_(op) {
  entries_.push_back({root});
  for (size_t position = 0; position < entries_.size(); ++position) {
    const UOp node = entries_[position].node;
    if (node.op() != op || entries_.size() == 2 * kMaxTerms - 1) {
      terms_ |= uint64_t{1} << position;
      continue;
    }
    entries_[position].left = entries_.size();
    entries_.push_back({node[0]});
    entries_.push_back({node[1]});
  }
}

/// Folds what is left of a subtree, calling `whole` on the parts that lost nothing.
template <class T>
std::optional<T> Chain::pruned(size_t position, const auto& whole, const auto& combine, bool& changed) const {
  const auto& [node, left] = entries_[position];
  if (left == 0) {
    changed |= is_taken(position);
    return is_taken(position) ? std::nullopt : std::optional<T>(whole(node));
  }
  bool lost_terms = false;
  const std::optional<T> a = pruned<T>(left, whole, combine, lost_terms);
  const std::optional<T> b = pruned<T>(left + 1, whole, combine, lost_terms);
  if (!lost_terms) return whole(node);
  changed = true;
  return a && b ? combine(*a, *b) : a ? a : b;
}

UOp Chain::rest() const {
  bool changed = false;
  const auto combine = [&](UOp a, UOp b) { return binary(op_, a, b); };
  return *pruned<UOp>(0, std::identity(), combine, changed);
}

Facts Chain::rest_facts() const {
  bool changed = false;
  const auto combine = [&](const Facts& a, const Facts& b) {
    return transfer(op_, a.dtype, std::array{a, b});
  };
  return *pruned<Facts>(0, std::mem_fn(&UOp::facts), combine, changed);
}

}  // namespace tenet
