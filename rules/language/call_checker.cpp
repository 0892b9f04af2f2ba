// Calls of a `fn`, and the built-in forms about widths, signs and poison.

#include <fmt/ranges.h>

#include "rules/language/overloads.h"
#include "rules/language/term_checker.h"

namespace tenet {
namespace {

bool is_width(const Expr& expr) {
  return expr.kind == Expr::Kind::Call && !calls_a_function(expr) && expr.text == "width";
}

/// Whether it is made of literals, operators and widths. Each width is counted.
bool count_widths(const Expr& expr, int& count) {
  if (is_width(expr)) return ++count > 0;
  if (expr.kind != Expr::Kind::Operator) return expr.kind == Expr::Kind::Literal;
  return std::ranges::all_of(expr.operands,
                             [&](const Expr& operand) { return count_widths(operand, count); });
}

void expect_one_argument(const Expr& call, std::string_view name) {
  if (call.operands.size() != 1) fail_at(call.where, "write this as `{}({})`", call.text, name);
}

/// The same for expressions that are written the same.
std::string outline_of(const Expr& expr) {
  std::string text = expr.text + "(";
  for (const Expr& operand : expr.operands) text += outline_of(operand);
  return text + ")";
}

}  // namespace

bool is_about_widths(const Expr& expr) {
  int count = 0;
  return count_widths(expr, count) && count > 0;
}

std::vector<std::optional<DType>> TermChecker::argument_types(const Expr& call) const {
  std::vector<std::optional<DType>> types;
  types.reserve(call.operands.size());
  for (const Expr& operand : call.operands)
    types.push_back(scope_.takes_type(call, types.size()) ? scope_.expect_type(operand) : own_type(operand));
  return types;
}

Term TermChecker::invocation(const Expr& expr, DType hint) {
  const Overloads& overloads = scope_.overloads_of(expr);
  const std::vector<std::optional<DType>> types = argument_types(expr);
  const CheckedFunction* function = nullptr;
  try {
    function = choose(overloads, types, hint, scope_.rule_type());
  } catch (const LocatedError& error) {
    fail_at(expr.where, "`{}` cannot be called here:\n{}", expr.text, error.what());
  }
  if (function == nullptr) {
    std::vector<std::string_view> given;
    for (const Expr& operand : expr.operands) {
      // An error within an argument is the likelier cause.
      if (!scope_.takes_type(expr, given.size())) check(operand, hint);
      given.push_back(types[given.size()] ? name_of(*types[given.size()]) : "a literal");
    }
    std::vector<std::string_view> signatures;
    for (const auto& one : overloads) signatures.push_back(one->signature);
    type_error(expr.where, fmt::format("`{}` does not take ({})", expr.text, fmt::join(given, ", ")),
               fmt::format("; it is defined as `{}`", fmt::join(signatures, "` and `")));
  }
  needs_expansion_ = true;
  Term term{
      .kind = Term::Kind::Invoke, .dtype = function->result.dtype, .function = function, .where = expr.where};
  for (size_t position = 0; position < types.size(); ++position) {
    const Expr& operand = expr.operands[position];
    if (!function->syntax->parameters[position].type) continue;
    term.operands.push_back(check_as(operand, function->parameters[position], "this argument"));
    term.rank_class = scope_.merge(term.rank_class, term.operands.back().rank_class);
  }
  return term;
}

/// A literal, which takes the type of what it is combined with.
Term TermChecker::width(const Expr& expr, DType hint) const {
  expect_one_argument(expr, "T");
  const Expr& subject = expr.operands[0];
  const bool is_value = subject.kind == Expr::Kind::Name && scope_.find(subject.text) >= 0;
  const DType type = is_value ? scope_[scope_.find(subject.text)].dtype : scope_.expect_type(subject);
  if (type == DType::Index) type_error(expr.where, "`index` has no width");
  return literal({.where = expr.where, .text = std::to_string(bit_width(type))}, hint);
}

Term TermChecker::with_other_sign(const Expr& expr, DType hint) {
  expect_one_argument(expr, "x");
  const DType type = own_type(expr.operands).value_or(hint);
  if (!is_machine_int(type)) {
    check(expr.operands[0], type);
    type_error(expr.where, fmt::format("`{}` takes an integer of a fixed width, not {}", expr.text, type),
               is_float(type) ? fmt::format("; did you mean `bitcast({}(T), x)`?", expr.text) : "");
  }
  const DType other = integer_type(bit_width(type), expr.text == "signed");
  return other == type ? check(expr.operands[0], type)
                       : operation(expr, Op::Cast, expr.operands, type, other);
}

/// `freeze(e)` or `is_poison(e)`.
Term TermChecker::about_poison(const Expr& expr, DType hint) {
  expect_one_argument(expr, "x");
  needs_expansion_ = true;
  const bool freezes = expr.text == "freeze";
  Term term{.kind = Term::Kind::IsPoison, .dtype = DType::Bool, .where = expr.where};
  term.operands.push_back(check(expr.operands[0], freezes ? hint : scope_.rule_type()));
  if (!freezes) return term;
  if (part_ != Part::Let) expect_elements(expr);
  term.kind = Term::Kind::Freeze;
  term.dtype = term.operands[0].dtype;
  // Two that are written alike in a pattern may be one instruction, which chooses once. No name has a space.
  const bool is_source = part_ == Part::Pattern;
  const std::string name = is_source ? fmt::format("choice of {} {}", term.dtype, outline_of(expr))
                                     : fmt::format("choice {}", scope_.size());
  term.variable = scope_.find(name);
  if (term.variable >= 0) return term;
  term.variable = scope_.add(name, Variable::Kind::Any, term.dtype);
  (is_source ? choices_.source_choices : choices_.result_choices).push_back(term.variable);
  return term;
}

}  // namespace tenet
