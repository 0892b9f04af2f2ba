#pragma once

// The forms of the text form that are not elementwise: movement, reductions, constants, memory and control.

#include "ir/core/typing.h"
#include "ir/text/elaborate.h"

namespace tenet::text {

/// Reads one entry of a shape. Throws LocatedError.
using SizeReader = std::function<Size(const Expr&)>;

/// Reads a type such as `f32[2, n]`, or `f32` for rank 0. Throws LocatedError.
TensorType tensor_type(const Expr& expr, const SizeReader& read_size);

/// The node for a call of a built-in op or a reduction, or null if `call` names neither. Operands are read
/// by `elaborate` with `resolve`. Throws InputError.
UOp built_in_call(Graph& graph, const Expr& call, const Resolver& resolve, const SizeReader& read_size,
                  std::optional<DType> expected);

}  // namespace tenet::text
