#pragma once

// Reading `fn` statements. One with a shape in its signature defines a tensor function, and a call of that
// stays a Call. Any other defines an elementwise Function.
//
//   fn centred(x: f32[n]) -> (f32[n], f32[]):
//     mean = sum(x) / f32(n)
//     return x - mean, mean

#include "ir/text/scope.h"

namespace tenet::text {

/// Whether a statement that starts with `fn` has a shape in its signature.
bool defines_tensor_function(const Tokens& statement);

/// Whether a function can have this name and hide no built-in. The printer gives no other.
bool is_function_name(std::string_view name);

/// What a function's result is called unless its signature says: "f" if it is the only one, else "f.0" ...
std::string default_result_name(std::string_view function, size_t position, size_t count);

struct ParsedFunction {
  UOps parameters;  ///< Argument buffers, or the Vars of an elementwise function
  UOps results;
  Names result_names;
  ComputedSizes computed_sizes;
};

/// Reads what follows the name of a function of either kind. Throws InputError.
ParsedFunction parse_function(Graph& graph, const Definitions& file, std::string_view name, Tokens& tokens);

/// Reads a whole statement into the file's definitions. Throws InputError.
void define_tensor_function(Graph& graph, Definitions& file, Tokens& statement);

}  // namespace tenet::text
