#pragma once

// What names mean in a `.tenet` file, and the statements that bind them.

#include <set>
#include <unordered_map>

#include "ir/analysis/spec.h"
#include "ir/core/computed_sizes.h"
#include "ir/core/typing.h"
#include "ir/text/function.h"

namespace tenet::text {

/// Abandons a statement that uses a name whose definition has already been reported as wrong.
struct FollowOnError : std::exception {};

struct TensorFunction {
  UOp body;  ///< a Sink of named tensors over Argument buffers
  UOps parameters;
  ComputedSizes computed_sizes;  ///< even those that it does not use
};

/// What a tensor function comes to once the calls in it are written out.
struct Extent {
  int64_t ops = 0;
  int64_t depth = 1;
};

/// What the top level of a file shares with the bodies of its functions.
struct Definitions {
  const Functions& elementwise_functions;
  Stage stage = Stage::Tensor;
  bool is_elementwise = false;  ///< as the body of an elementwise function sees the file
  std::map<std::string, SizeVar> dims;
  std::map<std::string, TensorFunction> tensor_functions;
  std::unordered_map<UOp, Extent> extents;  ///< of their bodies
  std::set<std::string> broken;             ///< dims and functions whose statements failed

  /// Whether a call of this name is the file's own, and so not a built-in's.
  bool defines(const std::string& name) const {
    return elementwise_functions.has(name) || tensor_functions.contains(name) || broken.contains(name);
  }
};

/// The top level of a file, or the body of a function. Every method throws InputError.
class Scope {
 public:
  Scope(Graph& graph, const Definitions& file) : graph_(graph), file_(file) {}
  Scope(const Scope&) = delete;

  /// Reads `NAME = EXPR` or `NAME, NAME = CALL`, and gives the first value.
  UOp binding(Tokens& tokens);
  /// Reads the `VIEW = EXPR` that follows `assign`.
  void assignment(Tokens& tokens);

  /// Reads the `NAME = EXPR` that follows `size`.
  void computed_size(Tokens& tokens);
  const ComputedSizes& computed_sizes() const { return computed_sizes_; }

  /// Reads a name that is about to be bound.
  const Token& new_name(Tokens& tokens);
  void bind(const std::string& name, UOp node);
  /// Ends a statement. If it failed, a use of a name that it was to bind throws FollowOnError.
  void end_statement(bool failed);

  /// The value of a bound name or a dim, or null.
  UOp lookup(const std::string& name) const;
  /// The same, but null is an error.
  UOp defined(const std::string& name) const;
  bool is_empty() const { return names_.empty(); }
  bool is_elementwise() const { return file_.is_elementwise; }
  /// Fails at `latest` if the body of an elementwise function has grown too large.
  void check_step_count(const Expr& latest) const;

  UOp value(Expr expr, std::optional<DType> expected = std::nullopt);
  /// The results of a call of a function that has `count`.
  UOps results(Expr call, size_t count, std::optional<DType> expected = std::nullopt);
  /// A polynomial in dims.
  Size size(const Expr& expr) const;
  TensorType type(const Expr& expr) const;

 private:
  /// Refuses the forms that the stage lacks, and sets `op` to Op::Call in each call of the file's functions,
  /// which then hide built-ins. It comes before `elaborate`, as the typing of literals depends on it.
  void prepare(Expr& expr) const;
  UOp resolve(const Expr& form, std::optional<DType> expected);
  UOp subscript(const Expr& form);
  UOps called(const Expr& call, size_t count, std::optional<DType> expected);
  /// `passed` gives the type in which an operand reaches the function, which must have `count` results.
  UOps arguments_of(const TensorFunction& function, const Expr& name, std::span<const Expr> operands,
                    size_t count, const std::function<TensorType(size_t, UOp)>& passed);
  const TensorFunction& function_named(const Expr& name) const;
  UOps loop_of(const Expr& call, size_t count);
  UOps branch_of(const Expr& call, size_t count);
  UOps call_of(const TensorFunction& function, const Expr& call, size_t count);

  Graph& graph_;
  const Definitions& file_;
  const Resolver resolver_ = std::bind_front(&Scope::resolve, this);
  std::unordered_map<std::string, UOp> names_;
  ComputedSizes computed_sizes_;
  Names pending_;  ///< what the current statement is about to bind
  std::set<std::string> broken_;
};

}  // namespace tenet::text
