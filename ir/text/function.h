#pragma once

// The `fn` statements of `.tenet` files: elementwise functions, which are expanded where they are called.
//
//   fn two_sum(a: f64, b: f64) -> (f64, f64):
//     sum = a + b
//     b_part = sum - a
//     return sum, (a - (sum - b_part)) + (b - b_part)
//
// A body sees its parameters, its earlier bindings, and the functions defined before it. A name may be
// bound again, and `hi, lo = two_sum(x, y)` binds several results. Parameter types tell overloads apart.

#include <array>
#include <map>

#include "ir/text/elaborate.h"

namespace tenet {

/// A checked definition, as straight-line code. It belongs to no graph, and threads may share it.
struct Function {
  /// No function has more steps, so a short file cannot expand into an immense graph.
  static constexpr size_t kMaxSteps = 10'000;

  /// Values are numbered: the parameters, then the constants, then the steps.
  struct Step {
    Op op;
    DType dtype;
    uint8_t arity;
    std::array<uint32_t, 3> operands;
  };

  std::vector<DType> parameters;
  std::vector<Scalar> constants;
  std::vector<Step> steps;
  std::vector<uint32_t> results;
  DType first_result_type;

  /// The body, written out over arguments of the parameters' types. They are broadcast to one shape,
  /// which every result has. Throws InputError if there is none.
  UOps expand(Graph& graph, std::span<const UOp> arguments) const;

  /// The first result on scalars of the parameters' types. A function of modest size allocates nothing.
  Scalar run(std::span<const Scalar> arguments) const;
};

/// Reads a name that needs no quotes, so not a keyword or a literal. Throws LocatedError.
const Token& parse_plain_name(Tokens& tokens, std::string_view what);

/// The functions that a file has defined so far.
class Functions {
 public:
  /// Reads a whole statement that starts with `fn`. Throws LocatedError.
  void define(Tokens& statement);

  /// The overload with exactly these parameters, or null.
  const Function* find(std::string_view name, std::span<const DType> parameters) const;

  bool has(std::string_view name) const { return by_name_.contains(name); }
  /// Whether `expr` is a call of one of these functions.
  bool is_call(const Expr& expr) const { return expr.kind == Expr::Kind::Call && has(expr.text); }

  /// Expands a call that gives `count` results. Literal arguments take the types of the one overload that
  /// the other arguments allow; `expected`, the first result's type, breaks ties. Throws LocatedError.
  UOps call(Graph& graph, const Expr& call, const Resolver& resolve, size_t count = 1,
            std::optional<DType> expected = std::nullopt) const;

 private:
  std::map<std::string, std::vector<Function>, std::less<>> by_name_;
};

}  // namespace tenet
