#pragma once

// Decides whether two scalar expressions, or two effects, of the kernel stage are always the same.
//
// The expressions are made of constants, elementwise ops, Range, Var, Fold, and Load of an Index into a
// Stage or into any other node, which then stands for unknown memory. A load out of range gives 0. Index,
// bool and integer ops have their meaning. A float op is any function of its operands, commutative if the op
// is. A free Range or Var is any value within its bounds, and the same value on both sides.
//
// The nodes are only read, so threads may decide claims at once. Unless there is a deadline, no answer
// depends on the time.

#include "ir/core/licence.h"
#include "verify/smt/deadline.h"
#include "verify/smt/ruling.h"
#include "verify/validate/values/reader.h"

namespace tenet::values {

/// That two values, or the Closures of two effects, are the same wherever `given` holds.
struct Goal {
  Term left;
  Term right;
  Term given = nullptr;  ///< null for everywhere
};

/// Refuted means that the sides were evaluated, on some contents of memory, and differed by more than the
/// licences allow. The detail then gives the values of the free Ranges and Vars.
struct ValueRuling : Ruling {
  /// How many pairs of folds were shown to take the same terms, each exactly once.
  int64_t reductions = 0;
};

/// Tries to prove the goal and, failing that, looks for values that refute it. `state` makes the goal with
/// the reader; if that gives up, the verdict is unknown. If there is a list of `scripts`, the queries that a
/// proof rests on are added to it, in SMT-LIB. Each is `unsat`.
ValueRuling decide(Reader& reader, const std::function<Goal()>& state, Licences licences,
                   std::vector<std::string>* scripts = nullptr, const Deadline* deadline = nullptr);

/// Decides whether two expressions have the same value wherever the bool `assumption` holds.
ValueRuling same_value(UOp left, UOp right, UOp assumption, Licences licences,
                       std::vector<std::string>* scripts = nullptr, const Deadline* deadline = nullptr);

}  // namespace tenet::values
