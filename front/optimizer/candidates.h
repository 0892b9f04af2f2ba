#pragma once

// Guesses at one ONNX node that computes a tensor. Nothing here is trusted: the search imports each guess,
// and uses it only if the proved rules bring it to the very tensor that was asked for.

#include "front/optimizer/importer.h"

namespace tenet::optimizer {

struct Candidate {
  std::string type;
  UOps inputs;  ///< null where one is left out
  onnx::Attributes attributes = {};
};
using Candidates = std::vector<Candidate>;

/// What a guess may draw on.
struct Surroundings {
  NodeImporter& importer;
  std::function<UOp(UOp)> normal_form;
  /// Whether the model already computes this normal form.
  std::function<bool(UOp)> is_available;

  /// `x` as an operator that broadcasts could take it: without the `expand`, and the leading axes of size 1.
  UOp before_broadcast(UOp x, int64_t least_rank = 0) const;
};

/// For the op at the root of a tensor in normal form. These throw InputError if a guess cannot be built.
void add_primitive_candidates(UOp tensor, const Surroundings& around, Candidates& found);
/// For a layer that ends at that root. They cover more, so they are tried first.
void add_layer_candidates(UOp tensor, const Surroundings& around, Candidates& found);

/// A Reshape of `x` by a constant. One size may be left as -1 only on `open_axis`, or where that can never be
/// ambiguous, as it is if another size is 0.
std::optional<Candidate> constant_reshape(UOp x, const Sizes& sizes, int64_t open_axis = -1);

}  // namespace tenet::optimizer
