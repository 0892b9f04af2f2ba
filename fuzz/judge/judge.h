#pragma once

#include <utility>

#include "fuzz/judge/element_counts.h"
#include "fuzz/judge/error_bounds.h"
#include "rules/language/rule.h"

namespace tenet::fuzz {

Standard standard_of(MathMode math, std::span<const Rule* const> extra_rules = {});

/// Holds results against what one run of a program must give. Bits that are the evaluator's always pass.
/// Others pass only within the error bound of their own element, and are unjudged where there is none. The
/// evaluator's values and the bounds are each worked out when they are first needed.
class Judge {
 public:
  /// A kernel graph has no error bounds, so what its standard lets differ is unjudged. A float also passes if
  /// it is off by at most `tolerance` times the largest in its result, or times a hundredth.
  Judge(UOp sink, Inputs inputs, Standard standard, Cancellation cancellation = {}, double tolerance = 0);

  /// The first thing that is wrong with the results.
  std::optional<std::string> objection(std::span<const Array> results);
  /// The same for one result of the right type, which is not expected to have the evaluator's bits.
  std::optional<std::string> objection(size_t result, const Array& actual);

  /// Of the results since the last call to which there was no objection.
  ElementCounts take_counts() { return std::exchange(counts_, {}); }

 private:
  enum class Place : uint8_t { Within, Outside, Unknown };

  Place place_of(size_t result, int64_t position, Scalar actual, double slack);
  Place place_in(const ErrorBound& bound, int64_t position, Scalar actual) const;
  const std::vector<Array>& expected();

  UOp sink_;
  Inputs inputs_;
  Standard standard_;
  Cancellation cancellation_;
  double tolerance_;
  bool has_bounds_;
  bool must_be_equal_;
  std::vector<Array> expected_;
  std::vector<ErrorBound> bounds_;
  std::vector<ErrorBound> worst_bounds_;  ///< with long sums in their worst order
  ElementCounts counts_;
};

}  // namespace tenet::fuzz
