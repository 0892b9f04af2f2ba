#pragma once

// Decides whether two scalar expressions of the kernel stage always have the same value.
//
// The expressions are made of constants, elementwise ops, Range, Var, Fold, and Load of an Index into a
// Stage or into any other node, which then stands for unknown memory. A load out of range gives 0. Index,
// bool and integer ops have their meaning. A float op is any function of its operands, commutative if the op
// is. A free Range or Var is any value within its bounds, and the same value on both sides.

#include "ir/core/licence.h"
#include "ir/core/node.h"
#include "verify/smt/ruling.h"

namespace tenet {

/// What a buffer holds: `value` is its element at `indices`, each of which is a Range of its own or, on an
/// axis of size 1, the constant 0. `value` has no other free range. It may load from other defined buffers,
/// but there must be no cycle.
struct Contents {
  UOps indices;
  UOp value;
  UOp gate = UOp();  ///< if there is one, an element is arbitrary where it is false
};

using Definitions = std::unordered_map<UOp, Contents>;

struct ValueClaim {
  UOp left;
  UOp right;
  /// Bools. Nothing is claimed where one is false. They are read as part of the left side.
  UOps assumptions;
  Licences licences;
  /// The buffers to unfold on the left. Any other buffer holds the same unknown values on both sides.
  Definitions left_definitions;
  /// If there is a list, the queries that a proof rests on are added to it, in SMT-LIB. Each is `unsat`.
  std::vector<std::string>* scripts = nullptr;
};

/// Refuted means that the sides were evaluated, on some contents of memory, and differed by more than the
/// licences allow. The detail then gives the values of the free Ranges and Vars.
struct ValueRuling : Ruling {
  /// How many pairs of folds were shown to take the same terms, each exactly once.
  int64_t reductions = 0;
};

/// Only reads the claim's Graph, so threads may call it at once. The answer does not depend on the time.
ValueRuling same_value(const ValueClaim& claim);

}  // namespace tenet
