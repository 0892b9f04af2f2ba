#pragma once

#include "ir/core/traverse.h"
#include "rules/language/rule.h"
#include "verify/validate/firings/step_prover.h"

namespace tenet {

/// Whether the rule has movement ops, and so is about whole tensors rather than their elements.
inline bool moves_tensors(const Rule& rule) { return rule.instances().front().rank_classes > 0; }

/// Rechecks the firings of rules, one node at a time. The rules and nodes must
/// outlive it; they are only read.
///
/// Z3 compares the two sides, and the rule serves only as a hint. That is not possible for a rule that needs
/// a licence, holds a reduction or moves tensors, and sometimes Z3 gives up. Then the step must be an
/// instance of the rule, whose proof is trusted, and Z3 proves the guard.
class Rechecker {
 public:
  explicit Rechecker(Licences granted) : granted_(granted) {}

  Ruling recheck(const Rule& rule, UOp before, UOp after);

 private:
  struct Approach {
    StepHint hint;
    bool has_loops = false;
    bool is_direct = false;
    int times_undecided = 0;
  };

  Approach& approach_to(const Rule& rule);
  Ruling as_instance(const Rule& rule, const StepHint& hint, UOp before, UOp after);
  UOp copy_of(UOp node);

  Licences granted_;
  Graph own_;
  NodeMap copies_;
  StepProver prover_;
  std::unordered_map<const Rule*, Approach> approaches_;
};

}  // namespace tenet
