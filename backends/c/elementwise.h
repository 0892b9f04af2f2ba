#pragma once

#include "backends/c/helpers.h"
#include "ir/analysis/facts.h"

namespace tenet::c {

struct Operand {
  std::string text;  ///< it needs no brackets, and may be repeated
  Facts facts;
};

/// An Operand's text. A float that is not finite needs a helper.
std::string literal(Helpers& helpers, Scalar value);

/// An expression with the op's meaning, which converts to `type_name(result)` without change.
std::string elementwise(Helpers& helpers, Op op, DType result, std::span<const Operand> operands);

}  // namespace tenet::c
