#pragma once

// Decides whether two scalar expressions of the kernel stage always have the same value.
//
// The expressions are made of constants, elementwise ops, Range, Var, Fold, and Load of an Index into a
// Stage or into any other node, which then stands for unknown memory. A load out of range gives 0. Index,
// bool and integer ops have their meaning. A float op is any function of its operands, commutative if the op
// is. A free Range or Var is any value within its bounds, and the same value on both sides.

#include "ir/licence.h"
#include "ir/node.h"
#include "verify/prover.h"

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
  bool wants_scripts = false;
};

struct ValueVerdict {
  /// Proved, Refuted or Unknown. Refuted means that the sides were evaluated at `witness`, on some contents
  /// of memory, and differed by more than the licences allow.
  Verdict verdict = Verdict::Unknown;
  /// Unless it is proved, what does not match. If it is refuted, this includes the witness.
  std::string detail;
  /// Values of free Ranges and Vars. An unknown claim may have them too: there the proof failed.
  std::vector<std::pair<UOp, int64_t>> witness;
  /// How many pairs of folds were shown to take the same terms, each exactly once.
  int64_t reductions = 0;
  /// If they were wanted, the queries that the proof rests on, in SMT-LIB. Each is `unsat` if it is proved.
  std::vector<std::string> scripts;
};

/// Only reads the claim's Graph, so threads may call it at once. The answer does not depend on the time.
ValueVerdict same_value(const ValueClaim& claim);

}  // namespace tenet
