#pragma once

#include "verify/equiv/scalar_prover.h"

namespace tenet::equiv {

enum class Effort : uint8_t {
  Quick,     ///< float ops are unknown functions, and the tensors that both sides share are unknown values
  Thorough,  ///< then the ops get their meaning, if little is left
  Final,     ///< then what the sides share is opened too
};

/// Proves two tensors of one Graph equal, at a symbolic index.
class TensorProver {
 public:
  TensorProver(Licences licences, const Deadline& deadline, std::vector<std::string>* scripts)
      : deadline_(deadline), comparer_(licences, scripts), scalars_(licences, deadline, scripts) {}

  /// They have one type. The ruling is never Refuted: only the evaluator may say that.
  Ruling same(UOp a, UOp b, Effort effort);

  /// Inputs on which some tensors that were compared may differ.
  const std::vector<Lead>& leads() const { return leads_; }

 private:
  using Cuts = std::unordered_set<UOp>;

  Ruling same_elements(UOp a, UOp b, const Cuts& cuts, Effort effort);
  Ruling same_operands(UOp a, UOp b, Effort effort);

  const Deadline& deadline_;
  Comparer comparer_;
  ScalarProver scalars_;
  std::vector<Lead> leads_;
};

/// Whether one of its elements may depend on any number of those of its sources.
inline bool is_long(UOp node) {
  return node.op() == Op::Reduce || node.op() == Op::Scatter || node.op() == Op::Put;
}

}  // namespace tenet::equiv
