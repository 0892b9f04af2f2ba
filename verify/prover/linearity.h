#pragma once

// Two functions that are affine in a tensor are equal if they agree where that tensor is a *unit*: all zeros,
// but for at most one 1. A sum over a unit has so few terms that the solver can be shown them all. So the
// laws of sums (to exchange, split or distribute them) need no induction, at any size or rank.

#include "verify/prover/reading.h"

namespace tenet {

/// How to prove that a rule's sides have equal values, by making units of some of its tensors.
struct UnitPlan {
  /// The two sides, without what they both end in that is not linear, such as a `relu`.
  const Term* source;
  const Term* result;
  std::vector<int> units;  ///< variables in which both of those are affine
  /// Whether an element stands for how often it takes in each leaf, as a polynomial in the leaves. The sides
  /// are then trees of one op that may be regrouped, whose leaves are elements or the products of two.
  bool counts = false;
  ReduceKind tree = ReduceKind::Sum;  ///< with that, the reduction whose op they are trees of
  /// With that: whether a zero of padding is no leaf, since it changes nothing.
  bool ignores_padding = false;
};

/// Gives nothing unless the reading admits such a proof. The plan points into the reading.
std::optional<UnitPlan> plan_with_units(const Reading& reading);

/// A side that multiplies a tensor by itself is not affine in it. This gives a more general rule, in which
/// the n-th mention of such a tensor on each side is a variable of its own, of the same sizes. Gives nothing
/// if there is no such tensor that both sides mention equally often. The new variables come last.
std::optional<Reading> with_repeats_apart(const Reading& reading);

}  // namespace tenet
