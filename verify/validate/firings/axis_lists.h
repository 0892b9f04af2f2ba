#pragma once

// The lists, sizes and ranks that an instance of a tensor rule binds. They are read here apart from
// rules/engine/guard.cpp.

#include "ir/core/node.h"
#include "rules/language/rule.h"

namespace tenet {

class AxisLists {
 public:
  /// Makes the node of a term, with its constants folded, or gives null.
  using Builder = std::function<UOp(const Term&)>;

  explicit AxisLists(const RuleInstance& rule) : rule_(rule), lists_(rule.variables.size()) {}

  /// Binds a PerAxis variable, or checks that it has these entries, for as long as `next` runs.
  bool with_list(int variable, const Sizes& entries, const std::function<bool()>& next);

  /// Takes the sizes of the Tensor variables from `bound`, which is by variable. Gives whether all the
  /// variables of each class have one rank. What follows needs it to have done so.
  bool settle_ranks(std::span<const UOp> bound);

  /// Runs `body` with each axis of the class as the current one, or once if the class is -1.
  void on_each_axis(int rank_class, const std::function<void()>& body);

  /// Whether the term reads a list, a size, a rank or the current axis, and does no more.
  bool is_entry(const Term& term) const;
  /// The value of an `index` or a bool, on the current axis. Gives nothing if it reads an axis that does not
  /// exist, or is no polynomial in the sizes.
  std::optional<Size> entry(const Term& term, const Builder& build) const;
  /// Those of a List, or the one of any other term.
  std::optional<Sizes> entries(const Term& term, const Builder& build);

 private:
  const RuleInstance& rule_;
  std::vector<std::optional<Sizes>> lists_;  ///< by variable
  Ints ranks_;                               ///< by class
  int64_t axis_ = 0;
};

}  // namespace tenet
