#pragma once

// Scalar expressions over named variables, as `tenet simplify` reads and writes them.

#include <string>

#include "ir/core/node.h"

namespace tenet {

/// Each declaration is NAME[:TYPE][=MIN..MAX]. A name with no type there or in the expression is a bool if it
/// stands as a condition, and otherwise an `index`. `unused` gets the declared names that it lacks.
/// Throws InputError.
UOp read_expression(Graph& graph, const std::string& text, std::span<const std::string> declarations,
                    Names* unused = nullptr);

/// With variables by their names alone. Throws InputError if the text would be immense.
std::string write_expression(UOp root);

}  // namespace tenet
