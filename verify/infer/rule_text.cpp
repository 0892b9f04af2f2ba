#include "verify/infer/rule_text.h"

#include <fmt/ranges.h>

namespace tenet::infer {
namespace {

std::string_view between(const Location& from, const Location& to) {
  return std::string_view(from.file->text).substr(from.offset, to.offset - from.offset);
}

Location end_of(Tokens statement) {
  while (!statement.at_end()) statement.next();
  return statement.peek().where;
}

std::string statements_of(const Rule& rule) {
  std::string header;
  for (const Tokens& statement : split_statements(*rule.where().file)) {
    const Location& start = statement.peek().where;
    if (start.offset == rule.where().offset) {
      return fmt::format("{}\n{}", header, between(start, end_of(statement)));
    }
    if (statement.at("table") && !statement.at(":", 1)) header = between(start, end_of(statement));
  }
  fail<InternalError>("the rule `{}` is not in its own file", rule.name());
}

bool is_infix(const Expr& expr) {
  return expr.kind == Expr::Kind::Operator && expr.op != Op::Pow && expr.operands.size() == 2;
}

int binding_of(const Expr& expr) { return precedence(expr.op, expr.is_logical() ? DType::Bool : DType::I32); }

}  // namespace

RuleText::RuleText(const Rule& rule) : statements_(statements_of(rule)) {
  Tokens tokens = split_statements({rule.name(), rule.text()}).at(0);
  pattern_ = parse_expression(tokens);
  tokens.expect("=>");
  result_ = parse_expression(tokens);
  while (!tokens.at_end()) {
    const std::string keyword = tokens.next().text;
    do {
      read_item(keyword, tokens);
    } while (tokens.accept(","));
  }
}

void RuleText::read_item(std::string_view keyword, Tokens& tokens) {
  if (keyword == "with" || keyword == "let") {
    while (!tokens.accept("=")) tokens.next();
  }
  const Location start = tokens.peek().where;
  Expr item = parse_expression(tokens);
  const std::string_view text = between(start, tokens.peek().where);
  if (keyword == "if") clauses_.emplace_back(text.substr(0, text.find_last_not_of(' ') + 1));
  if (keyword == "let") definitions_.push_back(std::move(item));
}

std::optional<Rule> RuleText::ending_in(std::string_view ending) const {
  try {
    return std::move(parse_rules({"inferred", fmt::format("{} {}", statements_, ending)}).at(0));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::string spell(const Expr& expr) {
  if (is_infix(expr)) {
    const auto side = [&](const Expr& operand) {
      const bool tighter = is_infix(operand) && binding_of(operand) > binding_of(expr);
      return tighter ? spell(operand) : spell_operand(operand);
    };
    // The parser has turned `a > b` round.
    const std::string_view symbol = expr.is_logical() ? expr.text : info(expr.op).symbol;
    return fmt::format("{} {} {}", side(expr.operands[0]), symbol, side(expr.operands[1]));
  }
  std::vector<std::string> operands;
  operands.reserve(expr.operands.size());
  for (const Expr& operand : expr.operands) operands.push_back(spell(operand));
  switch (expr.kind) {
    case Expr::Kind::Operator:
      if (expr.op == Op::Pow) return fmt::format("pow({})", fmt::join(operands, ", "));
      return (expr.is_logical() ? "not " : expr.text) + spell_operand(expr.operands[0]);
    case Expr::Kind::Call: return fmt::format("{}({})", expr.text, fmt::join(operands, ", "));
    case Expr::Kind::Subscript: return fmt::format("{}[{}]", expr.text, fmt::join(operands, ", "));
    case Expr::Kind::List: return fmt::format("[{}]", fmt::join(operands, ", "));
    default: return expr.text;
  }
}

std::string spell_operand(const Expr& expr) {
  return is_infix(expr) || expr.is_logical() ? fmt::format("({})", spell(expr)) : spell(expr);
}

}  // namespace tenet::infer
