#pragma once

// The values that a result may have, worked out for each element by interval arithmetic.

#include "ir/core/node.h"
#include "support/cancellation.h"

namespace tenet::fuzz {

/// What a compiler is allowed: a math mode, or one of two variants.
enum class Standard : uint8_t {
  Exact,
  Default,
  /// As Default, but a user's rule may also regroup and fuse the arithmetic that makes a reduction's terms.
  RegroupedTerms,
  Fast,
  Foreign,  ///< as Fast, but subnormals may be zeros, and functions need only pass ONNX's own tests
};

/// Both arrays have the result's type and shape. An element lies between its two ends, with -0 below +0, and
/// is NaN if they are. Where they are the extremes of the type, nothing is promised: it may be NaN too.
struct ErrorBound {
  Array low;
  Array high;
};

struct BoundOptions {
  Standard standard = Standard::Default;
  /// A sum is charged for at most this many roundings. The bounds hold for every order only with no limit.
  int64_t most_roundings = INT64_MAX;
  Cancellation cancellation;
};

/// One for each result of a Stage::Tensor program.
std::vector<ErrorBound> error_bounds(UOp sink, const Inputs& inputs, const BoundOptions& options);

}  // namespace tenet::fuzz
