#pragma once

// Which definition of a `fn` a call means, and at which types.

#include "rules/language/definitions.h"

namespace tenet {

/// For each argument: its type, or the type that it names. A literal has none.
using ArgumentTypes = std::span<const std::optional<DType>>;

/// The type of the call, if its arguments settle it.
std::optional<DType> result_type_of(const Overloads& overloads, ArgumentTypes arguments);

/// The first definition that takes the arguments, with a preference for one that gives `wanted`; or null. A
/// type that the arguments leave open is `wanted` if it is the result's, and otherwise the first that is
/// settled, or `fallback`. Threads may call this at once. Throws LocatedError if the body is wrong at those
/// types.
const CheckedFunction* choose(const Overloads& overloads, ArgumentTypes arguments, DType wanted,
                              DType fallback);

/// Checks the body at the first choice of its types, so that an error shows though no rule calls it.
void check_first_choice(const FunctionSyntax& function);

}  // namespace tenet
