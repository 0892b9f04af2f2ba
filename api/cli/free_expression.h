#pragma once

// Scalar expressions over named variables, as `tenet simplify` reads and writes them.

#include <string>

#include "ir/node.h"

namespace tenet::cli {

/// Each declaration is NAME[:TYPE][=MIN..MAX]. A name with no type there or in the expression is a bool if it
/// stands as a condition, and otherwise an `index`. Throws InputError.
UOp read_expression(Graph& graph, const std::string& text, std::span<const std::string> declarations);

/// With variables by their names alone. Throws InputError if the text would be immense.
std::string write_expression(UOp root);

}  // namespace tenet::cli
