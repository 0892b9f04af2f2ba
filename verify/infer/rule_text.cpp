#include "verify/infer/rule_text.h"

#include <fmt/ranges.h>

namespace tenet::infer {
namespace {

bool is_infix(const Expr& expr) {
  return expr.kind == Expr::Kind::Operator && expr.op != Op::Pow && expr.operands.size() == 2;
}

int binding_of(const Expr& expr) { return precedence(expr.op, expr.is_logical() ? DType::Bool : DType::I32); }

}  // namespace

std::optional<Rule> with_text(const Rule& rule, std::string_view text) {
  std::vector<std::string> ranges;
  for (const auto& [name, types] : rule.types())
    ranges.push_back(fmt::format("{}{}", name.empty() ? "" : name + " in ", fmt::join(types, ", ")));
  const std::string file = fmt::format("table inferred for {}{}\nrule: {}", fmt::join(ranges, ", "),
                                       rule.context().has_poison ? " with poison" : "", text);
  try {
    return std::move(parse_rules({"inferred", file}, rule.context().definitions).at(0));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::optional<Rule> with_ending(const Rule& rule, std::string_view ending) {
  return with_text(rule, fmt::format("{} {}", rule.text(), ending));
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
