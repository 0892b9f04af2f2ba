#pragma once

// What each licence admits. A rule holds if it is true under any reading that its licences allow.

#include <optional>

#include "rules/language/rule.h"

namespace tenet {

/// One meaning of the float arithmetic in a rule's two sides. The guard has the same meaning in all.
struct Reading {
  /// With fused ops split, if the reading contracts, and with the f32 accumulators of half sums written out.
  RuleInstance instance;
  bool over_reals = false;
  /// With that: only products, quotients and powers have their laws, and other arithmetic is unknown.
  bool only_quotients = false;
  /// `instance` is the rule but for the law in verify/prover/rescaling.h, which is true only over the reals.
  bool rescales = false;
  /// The terms of a float reduction may be combined in any order. See `regrouped_op`.
  bool reorders = false;
  /// Nothing is claimed where a NaN takes part in the pattern's value.
  bool no_nans = false;
  /// The two sides may give zeros of different signs.
  bool no_signed_zeros = false;
};

/// The readings that the licences allow, most liberal first. The last is IEEE arithmetic as written.
std::vector<Reading> readings_of(const RuleInstance& instance, Licences licences);

/// The op, Add or Mul, if `term` is a float reduction by it, or a tree of it with such a reduction as a leaf.
/// These trees, which go on into the reductions' bodies, are all that `reorder` may regroup.
std::optional<Op> regrouped_op(const Term& term);

/// The type in which a reduction accumulates: f32 for a sum of halves, else its own.
DType accumulator_type(const Term& fold);

}  // namespace tenet
