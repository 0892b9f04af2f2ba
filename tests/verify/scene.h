#pragma once

// Makes drawn values into a graph that the rule's pattern should match.

#include <unordered_map>

#include "rules/engine/match.h"
#include "verify/replay/drawing.h"

namespace tenet {

/// A graph that holds a node for each variable of a rule.
class Scene {
 public:
  Scene(const RuleInstance& instance, const Assignment& values, Spread spread);

  /// The node for a term of the rule, or null if it is ill formed at these values.
  UOp build(const Term& term);

  /// The drawn value of each leaf.
  const std::unordered_map<UOp, Scalar>& point() const { return point_; }

 private:
  UOp leaf(DType type, Scalar value, std::optional<Scalar> lo = {}, std::optional<Scalar> hi = {});
  UOp scalar(int variable, const Assigned& assigned, Spread spread);
  void bind_loops(const Term& term, const Assignment& values);

  Graph graph_;
  Match match_;
  std::vector<Sizes> lists_;
  std::unordered_map<UOp, Scalar> point_;
};

}  // namespace tenet
