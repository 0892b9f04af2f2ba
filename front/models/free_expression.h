#pragma once

// Scalar expressions over named variables, as `tenet simplify` reads, rewrites and writes them.

#include <string>

#include "rules/engine/rewriter.h"

namespace tenet {

/// Each declaration is NAME[:TYPE][=MIN..MAX]. A name with no type there or in the expression is a bool if it
/// stands as a condition, and otherwise an `index`. `unused` gets the declared names that it lacks.
/// Throws InputError.
UOp read_expression(Graph& graph, const std::string& text, std::span<const std::string> declarations,
                    Names* unused = nullptr);

struct Simplification {
  std::vector<const Rule*> own_rules;  ///< tried before the shipped ones. The caller has proved them.
  std::vector<const Rule*> disabled;
  MathMode math = MathMode::Default;
  bool lowers = false;
  FiringListener listener;
  Profile* profile = nullptr;
};

/// After the rules for kernels and then, if it `lowers`, those for the machine.
UOp simplified(UOp expression, const Simplification& how);

/// With variables by their names alone. Throws InputError if the text would be immense.
std::string write_expression(UOp root);

}  // namespace tenet
