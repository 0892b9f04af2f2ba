#pragma once

// Finds cut points. It walks the second program from its inputs, and replaces each tensor that it can prove
// equal to a view of one of the first program's by that view. So every proof is about a few ops over shared
// tensors.

#include "verify/equiv/tensor_prover.h"

namespace tenet::equiv {

class Sweep {
 public:
  Sweep(UOp first, UOp second, TensorProver& prover);

  /// Of two results that have one type. Proved, or else Unknown with the place at which the programs part.
  Ruling compare_results(size_t position);

  /// Whether the bools of a result of the second program are all true if those of the `premises` are.
  Ruling derive_result(size_t position, std::span<const UOp> premises);

 private:
  /// What a tensor is made from, whatever the layout. It only guides the search.
  struct Traits {
    size_t skeleton = 0;  ///< a hash of the ops, other than movement, that compute it
    UOps landmarks;       ///< the nearest inputs, constants, reductions and scatters beneath it, ascending
    int depth = 0;        ///< the most reductions and scatters on one path to it
    int unmatched = 0;    ///< the same, of those that the first program lacks
  };

  const Traits& traits_of(UOp tensor);
  /// The first program's tensors that may have the same elements, likeliest first.
  UOps candidates_for(UOp tensor);
  /// An equal view of a tensor of the first program, or else the tensor itself.
  UOp matched(UOp tensor);
  std::string describe(UOp tensor);

  UOp first_;
  UOp second_;
  TensorProver& prover_;
  std::unordered_set<UOp> in_first_;
  std::unordered_set<UOp> first_anchors_;
  std::map<std::pair<DType, Size>, UOps> by_count_;
  std::unordered_map<UOp, Traits> traits_;
  std::unordered_map<UOp, std::string> obstacles_;  ///< why a tensor was not matched
};

}  // namespace tenet::equiv
