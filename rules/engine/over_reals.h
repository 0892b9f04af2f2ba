#pragma once

// A proof over the reals says nothing of infinities and NaNs. These checks stop such a rule from firing
// where the rewriter can see one.

#include "rules/engine/match.h"

namespace tenet {

/// Whether a rule that needs these licences may rest on a law of the real numbers.
constexpr bool may_ignore_rounding(Licences needs) {
  return needs.has(Licence::Reassoc) || needs.has(Licence::Reciprocal) || needs.has(Licence::Rescale);
}

/// Whether no variable stands for an infinite or NaN constant, and each reduction has a term. A reduction
/// with none has a value even where the variables of its body have no real one.
bool binds_real_numbers(const Match& match);

/// Whether an op on constants gave its real result but for rounding, with no overflow or underflow.
bool is_faithful(Op op, std::span<const UOp> operands, Scalar result);

/// Whether the value of a pattern's term of constants is a real number that was rounded at most once.
/// A second rounding can cancel all that the first left.
bool folds_faithfully(const Term& term, const Match& match);

}  // namespace tenet
