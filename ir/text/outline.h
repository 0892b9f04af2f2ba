#pragma once

// What the printer must know of a program before it writes a statement.

#include <set>

#include "ir/analysis/spec.h"

namespace tenet::text {

/// Whether the node is a Sink of named results: a program, or a tensor function.
bool has_outputs(UOp node);
/// Whether a Linear lists nodes once each and after their sources, which its block form relies on.
bool is_in_order(UOp linear);

/// The stage whose syntax can write `root`, which reaches `nodes`. It need not be valid there.
Stage apparent_stage(UOp root, std::span<const UOp> nodes);

/// The variables in sizes and, in a tensor program, in expressions too. Later stages write a Var out.
std::set<SizeVar> dims_to_declare(std::span<const UOp> nodes, Stage stage);

/// A function with the types of its arguments, which its body does not give for those that it ignores.
using Callee = std::pair<UOp, Names>;
Callee callee_of(UOp call, UOp function);

/// The name that a function had in the text that defined it, if it came from one.
std::string written_name(UOp function);

/// What follows `->` in the definition of `function` under this name.
std::string spell_result_types(UOp function, std::string_view name);

}  // namespace tenet::text
