#pragma once

// The expression grammar that `.rules` and `.tenet` files share. Precedence is Python's.

#include <vector>

#include "ir/core/op.h"
#include "ir/text/tokens.h"

namespace tenet {

/// An expression as written: untyped, and with its names not yet looked up.
struct Expr {
  enum class Kind : uint8_t {
    Literal,    ///< `text`, for Scalar::parse: a number with its sign, inf, nan, true or false
    String,     ///< `text`
    Name,       ///< `text`, with the `annotation` of `x:i64` if there is one
    Rest,       ///< `..text`
    Operator,   ///< `op` over `operands`, spelt `text`. `a > b` is `b < a`; `a < b < c` is a conjunction.
    Call,       ///< `text(operands...)`. `op` is Op::Call once `text` is known to be the file's own function.
    Subscript,  ///< `text[operands...]`
    List,       ///< `[operands...]`
    Chain,      ///< `operands`, combined from the left by `links`. `op` and `text` are those of the last.
  };

  /// An operator between two operands of a Chain. All in one chain bind equally tightly.
  struct Link {
    Op op;
    Location where;
  };

  Kind kind;
  Location where;
  std::string text;
  std::vector<Expr> operands;
  Op op = Op::Const;
  std::string annotation;
  int height = 1;
  std::vector<Link> links;

  /// Whether this is `and`, `or` or `not`, which take bools alone, unlike `&`, `|` and `~`.
  bool is_logical() const {
    return (kind == Kind::Operator || kind == Kind::Chain) &&
           (text == "and" || text == "or" || text == "not");
  }
};

/// The text of an expression nests no deeper, in brackets, calls and operands of operators.
inline constexpr int kMaxExpressionHeight = 200;
/// No Expr is higher, so code may recurse over one. As Operators, `a + b + c` adds a level for each term.
inline constexpr int kMaxTreeHeight = 500;

/// Reads one expression and leaves the cursor after it. It makes no Chain. Throws LocatedError.
Expr parse_expression(Tokens& tokens);

/// The same, but a long run of operators is one Chain, and so may have any length.
Expr parse_flat_expression(Tokens& tokens);

/// How an op is printed as an operator: on bools, And, Or and Not are words. Empty for an op that is a call.
std::string_view operator_symbol(Op op, DType operand_type);
/// How tightly that symbol binds; greater is tighter. For printing with no more brackets than needed.
int precedence(Op op, DType operand_type);

}  // namespace tenet
