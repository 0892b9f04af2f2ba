#pragma once

// Kernel expressions as terms of Vars, constants and elementwise ops, which Z3 can take with their real
// meaning.

#include "verify/equiv/trial_inputs.h"
#include "verify/validate/tensors/elements.h"

namespace tenet::equiv {

class ScalarForm {
 public:
  /// The expressions load from the buffers of `elements`, and use no variables but `sizes`.
  ScalarForm(ElementComparer& comparer, const Elements& elements, std::vector<SizeVar> sizes)
      : comparer_(comparer), elements_(elements), sizes_(std::move(sizes)) {}

  /// With short folds and small constant tensors written out, and a Var for each loop counter and for each
  /// other element of memory. Throws InputError if that would be too large.
  UOp of(UOp expression);

  /// The input that these values of the Vars describe, unless some Var stands for a computed tensor.
  std::optional<Lead> lead_from(NodeValues values) const;

  /// The tensor of which each Var is an element.
  const NodeMap& tensors() const { return tensors_; }

 private:
  struct Read {
    UOp memory;
    UOps indices;
    UOp value;
  };

  /// A Var that is none of the sizes.
  UOp own(VarArg variable);
  UOp read(UOp memory, const UOps& indices);

  ElementComparer& comparer_;
  const Elements& elements_;
  std::vector<SizeVar> sizes_;
  std::unordered_set<UOp> own_;
  std::vector<Read> reads_;
  NodeMap tensors_;
};

}  // namespace tenet::equiv
