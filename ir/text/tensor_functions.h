#pragma once

// The `fn` statements that have a shape in their signature. A call of one stays a Call.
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

class TensorFunctionParser {
 public:
  TensorFunctionParser(Graph& graph, Definitions& file) : graph_(graph), file_(file) {}

  /// Reads a whole statement into the file's definitions. Throws InputError.
  void define(Tokens& statement);

 private:
  /// What a function comes to once the calls in it are written out.
  struct Extent {
    int64_t ops = 0;
    int64_t depth = 1;
  };

  void check_extent(UOp body);

  Graph& graph_;
  Definitions& file_;
  std::unordered_map<UOp, Extent> extents_;
};

}  // namespace tenet::text
