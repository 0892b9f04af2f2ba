#pragma once

#include <span>

#include "ir/core/array.h"
#include "ir/core/op.h"
#include "ir/core/scalar.h"

namespace tenet {

/// The meaning of every elementwise op: the ground truth for the evaluator and for constant folding.
/// The operands must be well typed, and `result` is the op's result type. Throws IndexOverflow.
Scalar apply(Op op, DType result, std::span<const Scalar> operands);

inline Scalar converted(Scalar value, DType type) { return apply(Op::Cast, type, {&value, 1}); }

/// `apply` at each of the first `count` positions of the arrays. `result` may be one of the operands.
void apply_each(Op op, std::span<const Array* const> operands, Array& result, int64_t count);

/// Where a reduction starts: 0, 1, or the least or greatest value of the type.
/// `index` has no extremes, so it has no maximum or minimum reduction.
Scalar identity(ReduceKind kind, DType type);

/// The `e` for which `op(x, e)` is `x`, bit for bit, for every `x`; so -0.0 for a float sum.
/// `op` must have the Associative flag. Gives nothing for `max` and `min` on `index`.
std::optional<Scalar> neutral_element(Op op, DType type);

/// Floor division and its remainder on mathematical integers: x // 0 is 0 and x % 0 is x.
Wide floor_div(Wide dividend, Wide divisor);
Wide floor_mod(Wide dividend, Wide divisor);

constexpr int64_t ceil_div(int64_t dividend, int64_t divisor) { return (dividend + divisor - 1) / divisor; }
constexpr int64_t round_up(int64_t count, int64_t unit) { return ceil_div(count, unit) * unit; }

}  // namespace tenet
