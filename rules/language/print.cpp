#include <fmt/ranges.h>

#include "rules/language/definitions.h"
#include "rules/language/term_kinds.h"

namespace tenet {
namespace {

bool is_operator(const Term& term) {
  return term.kind == Term::Kind::Apply && term.op != Op::Pow && !info(term.op).symbol.empty();
}

int binding_of(const Term& term) {
  return is_operator(term) ? precedence(term.op, term.operands[0].dtype) : precedence(Op::Const, term.dtype);
}

std::string print_operator(const Term& term, const RuleInstance& instance) {
  const int level = binding_of(term);
  const std::string_view symbol = operator_symbol(term.op, term.operands[0].dtype);
  const auto operand = [&](size_t position, int least) {
    const std::string text = print_term(term.operands[position], instance);
    return binding_of(term.operands[position]) < least ? fmt::format("({})", text) : text;
  };
  if (term.operands.size() == 1) {
    // `-1` would read back as one literal.
    const bool negates_literal = term.op == Op::Neg && term.operands[0].kind == Term::Kind::Literal;
    return fmt::format("{}{}", symbol, operand(0, negates_literal ? INT32_MAX : level));
  }
  const int left = has_flag(term.op, Comparison) ? level + 1 : level;
  return fmt::format("{} {} {}", operand(0, left), symbol, operand(1, level + 1));
}

std::string print_invocation(const Term& term, const RuleInstance& instance) {
  const FunctionSyntax& syntax = *term.function->syntax;
  std::vector<std::string> arguments;
  arguments.reserve(syntax.parameters.size());
  for (auto operand = term.operands.begin(); const FunctionSyntax::Parameter& parameter : syntax.parameters) {
    arguments.push_back(parameter.type ? print_term(*operand++, instance)
                                       : fmt::to_string(term.function->parameters[arguments.size()]));
  }
  return fmt::format("{}({})", syntax.name.text, fmt::join(arguments, ", "));
}

}  // namespace

std::string print_term(const Term& term, const RuleInstance& instance) {
  if (is_operator(term)) return print_operator(term, instance);
  if (term.kind == Term::Kind::Invoke) return print_invocation(term, instance);
  std::string operands;
  for (const Term& operand : term.operands)
    operands += (operands.empty() ? "" : ", ") + print_term(operand, instance);
  std::string name = term.variable < 0 ? "" : instance.variables[term.variable].name;
  switch (term.kind) {
    case Term::Kind::Literal: return term.value.to_string();
    case Term::Kind::Variable: return name;
    case Term::Kind::Rest: return ".." + name;
    case Term::Kind::Lo: return fmt::format("lo({})", name);
    case Term::Kind::Hi: return fmt::format("hi({})", name);
    case Term::Kind::Dim: return fmt::format("dim({}{}{})", name, operands.empty() ? "" : ", ", operands);
    case Term::Kind::Call: return fmt::format("{}({})", term.callee->name, operands);
    case Term::Kind::Freeze: return fmt::format("freeze({})", operands);
    case Term::Kind::IsPoison: return fmt::format("is_poison({})", operands);
    case Term::Kind::Axis: return "axis";
    case Term::Kind::List: return fmt::format("[{}]", operands);
    case Term::Kind::At: return fmt::format("{}[{}]", name, operands);
    case Term::Kind::Fold: return fmt::format("{}({} < {})", term.reduction, name, operands);
    case Term::Kind::Reduce: return fmt::format("{}({})", term.reduction, operands);
    case Term::Kind::Direction: return name + "'";
    case Term::Kind::Gather:
    case Term::Kind::Scatter:
    case Term::Kind::ScatterSum:
    case Term::Kind::Places:
    case Term::Kind::Inverse:
    case Term::Kind::Stride:
    case Term::Kind::Rank: return fmt::format("{}({}{})", form_of(term.kind).name, name, operands);
    case Term::Kind::Vjp:  // the prover adds a fourth operand
      return fmt::format("vjp({}, {}, {})", print_term(term.operands[0], instance),
                         print_term(term.operands[1], instance), print_term(term.operands[2], instance));
    default:
      if (term.op == Op::Cast) return fmt::format("{}({})", term.dtype, operands);
      if (term.op == Op::Bitcast) return fmt::format("bitcast({}, {})", term.dtype, operands);
      return fmt::format("{}({})", term.op, operands);
  }
}

}  // namespace tenet
