#include "ir/text/expression.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <array>

#include "ir/text/words.h"

namespace tenet {
namespace {

enum Level : int {
  LogicalOr = 1,
  LogicalAnd,
  LogicalNot,
  Compare,
  BitOr,
  BitXor,
  BitAnd,
  Shift,
  Sum,
  Product,
  Prefix,
  Atom
};

struct Infix {
  std::string_view text;
  Op op;
  int level;
  bool swapped = false;
};

constexpr std::array<Infix, 19> kInfixes = {{
    {"or", Op::Or, LogicalOr},    {"and", Op::And, LogicalAnd}, {"<", Op::Lt, Compare},
    {"<=", Op::Le, Compare},      {">", Op::Lt, Compare, true}, {">=", Op::Le, Compare, true},
    {"==", Op::Eq, Compare},      {"!=", Op::Ne, Compare},      {"|", Op::Or, BitOr},
    {"^", Op::Xor, BitXor},       {"&", Op::And, BitAnd},       {"<<", Op::Shl, Shift},
    {">>", Op::Shr, Shift},       {"+", Op::Add, Sum},          {"-", Op::Sub, Sum},
    {"*", Op::Mul, Product},      {"/", Op::Div, Product},      {"//", Op::FloorDiv, Product},
    {"%", Op::FloorMod, Product},
}};

constexpr std::array<std::string_view, 4> kNamedLiterals = {"true", "false", "inf", "nan"};

/// Shorter runs of operators stay nested.
constexpr size_t kFewestLinks = 16;

Expr branch(Expr::Kind kind, const Token& token, std::vector<Expr> operands, Op op = Op::Const) {
  Expr expr{
      .kind = kind, .where = token.where, .text = token.text, .operands = std::move(operands), .op = op};
  for (const Expr& operand : expr.operands) expr.height = std::max(expr.height, operand.height + 1);
  if (expr.height > kMaxTreeHeight)
    fail_at(token.where, "this expression has more than {} operators within one another; split it",
            kMaxTreeHeight);
  return expr;
}

template <class... Operands>
Expr operation(const Token& token, Op op, Operands... operands) {
  std::vector<Expr> list;
  (list.push_back(std::move(operands)), ...);
  return branch(Expr::Kind::Operator, token, std::move(list), op);
}

class Parser {
 public:
  Parser(Tokens& tokens, bool makes_chains) : tokens_(tokens), makes_chains_(makes_chains) {}

  /// An expression whose operators all bind at least as tightly as `level`.
  Expr parse(int level) {
    if (++depth_ > kMaxExpressionHeight)
      fail_at(tokens_.peek().where, "this expression nests more than {} deep", kMaxExpressionHeight);
    Expr left = level <= LogicalNot && tokens_.at("not") ? prefix(Op::Not, LogicalNot) : factor();
    for (const Infix* infix = nullptr; (infix = next_infix()) != nullptr && infix->level >= level;) {
      left = infix->level == Compare ? comparisons(std::move(left)) : run_of(infix->level, std::move(left));
    }
    --depth_;
    return left;
  }

 private:
  const Infix* next_infix() const {
    const Token& token = tokens_.peek();
    if (token.kind != Token::Kind::Symbol && token.kind != Token::Kind::Name) return nullptr;
    const auto* found = std::ranges::find_if(kInfixes, [&](const Infix& infix) {
      return infix.text[0] == token.text[0] && infix.text == token.text;
    });
    return found == kInfixes.end() ? nullptr : found;
  }

  /// An operator, and the operand on its right.
  struct Step {
    Token token;
    Op op;
    Expr operand;
  };

  Expr joined(Expr first, std::vector<Step> steps) const {
    if (!makes_chains_ || steps.size() < kFewestLinks) {
      for (Step& step : steps)
        first = operation(step.token, step.op, std::move(first), std::move(step.operand));
      return first;
    }
    std::vector<Expr> operands;
    std::vector<Expr::Link> links;
    operands.push_back(std::move(first));
    for (Step& step : steps) {
      operands.push_back(std::move(step.operand));
      links.push_back({step.op, step.token.where});
    }
    Expr chain = branch(Expr::Kind::Chain, steps.back().token, std::move(operands), steps.back().op);
    chain.links = std::move(links);
    return chain;
  }

  /// Takes the operators of this level that come next.
  Expr run_of(int level, Expr first) {
    std::vector<Step> steps;
    for (const Infix* infix = nullptr; (infix = next_infix()) != nullptr && infix->level == level;) {
      const Token& token = tokens_.next();
      steps.push_back({token, infix->op, parse(level + 1)});
    }
    return joined(std::move(first), std::move(steps));
  }

  Expr comparisons(Expr left) {
    std::optional<Expr> first;
    std::vector<Step> rest;
    for (const Infix* infix = nullptr; (infix = next_infix()) != nullptr && infix->level == Compare;) {
      const Token& token = tokens_.next();
      Expr right = parse(Compare + 1);
      // A chain repeats its middle operands, so chains within them would grow exponentially.
      if (first && holds_comparison(left)) fail_at(token.where, "write this chain of comparisons with `and`");
      Expr link = infix->swapped ? operation(token, infix->op, right, std::move(left))
                                 : operation(token, infix->op, std::move(left), right);
      if (first) {
        rest.push_back({{Token::Kind::Name, "and", token.where}, Op::And, std::move(link)});
      } else {
        first = std::move(link);
      }
      left = std::move(right);
    }
    return joined(std::move(*first), std::move(rest));
  }

  static bool holds_comparison(const Expr& expr) {
    return has_flag(expr.op, Comparison) || std::ranges::any_of(expr.operands, holds_comparison);
  }

  Expr prefix(Op op, int level) {
    const Token& token = tokens_.next();
    return operation(token, op, parse(level));
  }

  Expr factor() {
    if (tokens_.at("~")) return prefix(Op::Not, Prefix);
    if (tokens_.at("-")) {
      const bool number = tokens_.peek(1).kind == Token::Kind::Number || tokens_.at("inf", 1);
      if (!number || tokens_.at("**", 2)) return prefix(Op::Neg, Prefix);
      const Location where = tokens_.next().where;
      return {.kind = Expr::Kind::Literal, .where = where, .text = "-" + tokens_.next().text};
    }
    Expr base = atom();
    if (!tokens_.at("**")) return base;
    const Token& token = tokens_.next();
    return operation(token, Op::Pow, std::move(base), parse(Prefix));
  }

  Expr atom() {
    const Token& token = tokens_.peek();
    if (tokens_.accept("(")) {
      Expr inner = parse(LogicalOr);
      tokens_.expect(")");
      return inner;
    }
    if (tokens_.accept("[")) return branch(Expr::Kind::List, token, list("]"));
    if (tokens_.accept(".."))
      return annotated(branch(Expr::Kind::Rest, tokens_.expect_name("a name after `..`"), {}));
    if (token.kind == Token::Kind::String) return branch(Expr::Kind::String, tokens_.next(), {});
    const bool word = token.kind == Token::Kind::Name;
    if (token.kind == Token::Kind::Number || (word && llvm::is_contained(kNamedLiterals, token.text))) {
      return branch(Expr::Kind::Literal, tokens_.next(), {});
    }
    if (!word || llvm::is_contained(text::kReservedWords, token.text))
      tokens_.fail_expecting("an expression");
    tokens_.next();
    if (tokens_.accept("(")) return branch(Expr::Kind::Call, token, list(")"));
    if (tokens_.accept("[")) return annotated(branch(Expr::Kind::Subscript, token, list("]")));
    return annotated(branch(Expr::Kind::Name, token, {}));
  }

  Expr annotated(Expr variable) {
    if (tokens_.accept(":")) variable.annotation = tokens_.expect_name("a type").text;
    return variable;
  }

  std::vector<Expr> list(std::string_view close) {
    std::vector<Expr> items;
    while (!tokens_.accept(close)) {
      items.push_back(parse(LogicalOr));
      if (!tokens_.accept(",") && !tokens_.at(close))
        tokens_.fail_expecting(fmt::format("`,` or `{}`", close));
    }
    return items;
  }

  Tokens& tokens_;
  bool makes_chains_;
  int depth_ = 0;
};

}  // namespace

Expr parse_expression(Tokens& tokens) { return Parser(tokens, false).parse(LogicalOr); }

Expr parse_flat_expression(Tokens& tokens) { return Parser(tokens, true).parse(LogicalOr); }

std::string_view operator_symbol(Op op, DType operand_type) {
  if (operand_type != DType::Bool) return info(op).symbol;
  return op == Op::And ? "and" : op == Op::Or ? "or" : op == Op::Not ? "not " : info(op).symbol;
}

int precedence(Op op, DType operand_type) {
  if (op == Op::Not) return operand_type == DType::Bool ? LogicalNot : Prefix;
  if (op == Op::Neg) return Prefix;
  const auto* found = std::ranges::find(kInfixes, operator_symbol(op, operand_type), &Infix::text);
  return found == kInfixes.end() ? Atom : found->level;
}

}  // namespace tenet
