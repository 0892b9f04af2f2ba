#pragma once

// From expressions as written to typed nodes.

#include <functional>

#include "ir/core/node.h"
#include "ir/text/expression.h"

namespace tenet {

/// Gives the node for a form that `elaborate` does not know: a name, string, list or subscript, or a call
/// of anything but an elementwise op or a type, which includes each call whose `op` has been set to
/// Op::Call. It may call `elaborate` on the form's operands, and gives a null node for a form that it does
/// not know either. An InputError that it throws gets the form's place. `expected` is a hint, for forms whose
/// own literals would otherwise have no type.
using Resolver = std::function<UOp(const Expr& form, std::optional<DType> expected)>;

/// The node for `expr`, as written: nothing is folded. Throws LocatedError.
///
/// Operators and elementwise ops by name make their op, a type's name is a cast, and `bitcast` takes the
/// type first. Operands broadcast. A literal takes the type of what it is combined with, or else `expected`,
/// and must be a value of that type. Around an untyped expression a type's name gives the type and makes no
/// cast, so `f32(1)` is a constant. The result may have another type than `expected`.
UOp elaborate(Graph& graph, const Expr& expr, const Resolver& resolve,
              std::optional<DType> expected = std::nullopt);

/// Like `elaborate`, but the result must be of `type`.
UOp elaborate_as(Graph& graph, const Expr& expr, const Resolver& resolve, DType type);

/// Brings the operands of an elementwise op to one shape by NumPy's rule. Those of rank 0 stay as they are.
/// Gives that shape, or throws InputError.
Sizes broadcast_together(std::span<UOp> operands);

/// Whether only its context can give `expr` a type, as with `1`, `[1, 2]`, `-(2 * 3)` and `where(c, 1, 0)`.
bool is_untyped(const Expr& expr);

/// The value of a Literal at `type`. Throws LocatedError if `expr` is anything else.
Scalar literal_value(const Expr& expr, DType type);

/// Reads the name of a type. Throws LocatedError.
DType parse_dtype(Tokens& tokens);

}  // namespace tenet
