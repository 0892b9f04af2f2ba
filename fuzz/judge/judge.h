#pragma once

#include "fuzz/judge/error_bounds.h"
#include "ir/licence.h"

namespace tenet::fuzz {

Standard standard_of(MathMode math);

/// Holds results against what one run of a program must give. Bits that are the evaluator's always pass.
/// Others pass only within the error bound of their own element, which is worked out when it is first needed.
class Judge {
 public:
  /// A kernel graph has no error bounds. Under Fast its zeros may have either sign, and the rest must be
  /// equal.
  Judge(UOp sink, Inputs inputs, Standard standard);

  /// The first thing that is wrong with the results.
  std::optional<std::string> objection(std::span<const Array> results);

 private:
  /// Why the element is wrong, as words to follow the evaluator's value.
  std::optional<std::string> excess(size_t result, int64_t position, Scalar actual);

  UOp sink_;
  Inputs inputs_;
  Standard standard_;
  std::vector<Array> expected_;
  std::vector<ErrorBound> bounds_;
};

}  // namespace tenet::fuzz
