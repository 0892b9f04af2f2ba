#pragma once

// Proves that two terms are equal when they differ only near their roots, as the sides of a firing do.
//
// The solver sees an abstraction: the nodes near the roots, which are "opened", over numbered Vars that stand
// in for the rest. Steps that are equal up to renaming have one abstraction, which is decided once. If it has
// a counterexample, more nodes are opened, until no elementwise one is left closed.

#include <bitset>
#include <unordered_set>

#include "ir/core/node.h"
#include "verify/smt/ruling.h"
#include "verify/validate/firings/term_solver.h"

namespace tenet {

/// Where to start. It affects only the time taken.
struct StepHint {
  std::bitset<kOpCount> ops;  ///< the ops that the step works on
  bool needs_bounds = false;  ///< whether it rests on the bounds of its subterms
};

/// The node with this op that `node` is, or of which it is a view; else null.
UOp beneath_views(UOp node, Op op);

/// The nodes must outlive it. They are only read.
class StepProver {
 public:
  /// The arguments are as for a TermSolver.
  explicit StepProver(unsigned resource_limit = 200'000, std::vector<std::string>* scripts = nullptr,
                      const Deadline* deadline = nullptr)
      : solver_(resource_limit, scripts, deadline) {}

  /// Whether two nodes of one type have the same bits in every element. A Range or Var is any value within
  /// its bounds, and any other node that is not elementwise is any value of its type.
  Ruling same(UOp a, UOp b, const StepHint& hint);

 private:
  using Opened = std::unordered_set<UOp>;

  struct Abstraction {
    UOps roots;
    UOps closed;     ///< the nodes that were left out
    UOps stand_ins;  ///< for each of those, its Var
  };

  struct Bounds {
    std::optional<int64_t> least;
    std::optional<int64_t> greatest;
    bool operator==(const Bounds&) const = default;
  };

  /// With `bounded`, the closed nodes must have been given to `prove_bounds`.
  Abstraction abstract(std::span<const UOp> roots, const Opened& opened, bool bounded);
  Ruling counterexample(const Abstraction& abstraction, const NodeValues& model) const;

  /// The Facts propose bounds for the nodes and all beneath them. Those that can be proved are kept.
  void prove_bounds(std::span<const UOp> nodes);
  Bounds proved_bounds(UOp node);
  bool follows_from_sources(UOp node, const Bounds& bounds);

  Graph graph_;
  TermSolver solver_;
  std::unordered_map<UOp, Bounds> bounds_;
};

}  // namespace tenet
