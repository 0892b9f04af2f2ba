#pragma once

// Sizes whose values a program computes. An Op::Measure defines one, for the program or the function that
// holds it. Other nodes name the size and do not point to its Measure, so an Op::Let keeps that in the graph.

#include <map>

#include "ir/core/node.h"

namespace tenet {

/// Defines `variable` as the rank-0 i64 `count`, or as the nearer of its bounds if `count` is outside them.
UOp make_measure(const SizeVar& variable, UOp count);
SizeVar measured_variable(UOp measure);

/// The definitions of one program, or of one function.
class ComputedSizes {
 public:
  ComputedSizes() = default;
  /// Those that the roots reach outside the functions that they call.
  explicit ComputedSizes(std::span<const UOp> roots);

  /// Throws InputError if the size has another definition.
  void add(UOp measure);
  bool empty() const { return measures_.empty(); }
  bool defines(const SizeVar& variable) const { return measures_.contains(variable.name); }

  /// The Measures of the sizes that `root` uses, each after those that it needs itself. Throws InputError if
  /// one needs itself.
  UOps needed_by(std::span<const UOp> roots) const;
  /// The tensor under a Let of those, if there are any. Every result of a program or function must be so.
  UOp attached(UOp tensor) const;
  UOps attached(UOps tensors) const;

 private:
  UOps used_by(std::span<const UOp> roots) const;

  std::map<std::string, UOp> measures_;
  mutable std::unordered_map<UOp, UOps> used_by_count_;  ///< by Measure
};

/// The tensors with no Let outside their callees, so that the sizes which those defined read as dims. `sizes`
/// gains the definitions, which are stripped likewise.
UOps without_lets(std::span<const UOp> tensors, ComputedSizes& sizes);

}  // namespace tenet
