#pragma once

#include "verify/equiv/scalar_form.h"

namespace tenet::equiv {

/// Compares the terms that a ScalarForm makes, with the IEEE and bit-vector meaning of their ops.
class ScalarProver {
 public:
  ScalarProver(Licences licences, const Deadline& deadline, std::vector<std::string>* scripts);

  /// The answer's values are at least those of the Vars. Terms that are equal as real numbers are the Same if
  /// the licences grant all that this could take.
  TermAnswer compare(UOp left, UOp right);

 private:
  /// The right term, with each part that is proved equal to a part of the left one replaced by it.
  UOp merged(UOp left, UOp right, std::span<const Values> trials);

  Licences licences_;
  const Deadline& deadline_;
  StepProver steps_;
  TermSolver solver_;
};

}  // namespace tenet::equiv
