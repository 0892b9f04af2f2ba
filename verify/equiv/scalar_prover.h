#pragma once

#include "verify/equiv/real_numbers.h"
#include "verify/equiv/scalar_form.h"
#include "verify/smt/deadline.h"

namespace tenet::equiv {

/// Compares the terms that a ScalarForm makes, with the IEEE and bit-vector meaning of their ops.
class ScalarProver {
 public:
  ScalarProver(const Deadline& deadline, std::vector<std::string>* scripts);

  /// A model has at least the values of the Vars.
  smt::Answer<NodeValues> find_difference(UOp left, UOp right);

  /// Whether it can prove the claim of `refines_over_reals`.
  bool are_same_numbers(UOp left, UOp right, const Irregularities& variables) {
    return left == right || solver_.holds_over_reals([&](smt::NodeEncoder& encoder) {
      return refines_over_reals(encoder, left, right, variables);
    });
  }

 private:
  /// The right term, with each part that is proved equal to a part of the left one replaced by it.
  UOp merged(UOp left, UOp right, std::span<const NodeValues> trials);

  const Deadline& deadline_;
  StepProver steps_;
  TermSolver solver_;
};

}  // namespace tenet::equiv
