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
  Likeness compare_results(size_t position);

  /// Whether the bools of a result of the second program are all true if those of the `premises` are.
  Likeness derive_result(size_t position, std::span<const UOp> premises);

  /// Whether a tensor of either program is a view of one that was found in both.
  bool has_counterpart(UOp tensor) const;

 private:
  /// What a tensor is made from, whatever the layout. It only guides the search.
  struct Traits {
    size_t skeleton = 0;  ///< a hash of the ops, other than movement, that compute it
    UOps landmarks;       ///< the nearest inputs, constants, reductions and scatters beneath it, ascending
    /// Hashes of the nearest inputs, reductions and functions beneath it, ascending. Each is made from those
    /// beneath that, and none from a constant, so algebra and folding leave them as they are.
    std::vector<size_t> kin;
    int depth = 0;      ///< the most reductions and scatters on one path to it
    int unmatched = 0;  ///< the same, of those that the first program lacks
  };

  struct Match {
    UOp tensor;
    std::optional<Rounding> rounding;  ///< the most that this match, or one beneath it, took
  };

  const Traits& traits_of(UOp tensor);
  /// The first program's tensors that may have the same elements, likeliest first.
  UOps candidates_for(UOp tensor);
  UOps relatives_of(UOp tensor);
  /// These give an equal view of a tensor of the first program, or else null.
  Match matched_by_form(UOp tensor);
  Match matched_by_solver(UOp tensor);
  std::string describe(UOp tensor);

  UOp first_;
  UOp second_;                                      ///< with the matches made
  std::unordered_map<UOp, Match> matches_;          ///< of each tensor of the second program, as it was given
  std::vector<std::optional<Rounding>> roundings_;  ///< of each of its results
  std::unordered_set<UOp> in_both_;
  std::unordered_set<UOp> with_other_constants_;  ///< than a relative of the same form
  TensorProver& prover_;
  std::unordered_set<UOp> in_first_;
  std::unordered_set<UOp> first_anchors_;
  std::map<std::pair<DType, Size>, UOps> by_count_;
  std::unordered_map<UOp, Traits> traits_;
  std::unordered_map<UOp, std::string> obstacles_;  ///< why a tensor was not matched
};

}  // namespace tenet::equiv
