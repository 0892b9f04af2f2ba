#include "rules/engine/over_reals.h"

#include <cmath>

#include "rules/language/subterms.h"

namespace tenet {
namespace {

bool is_real_number(Scalar value) { return !is_float(value.dtype()) || std::isfinite(value.as_double()); }

bool may_round(const Term& term) {
  return term.kind == Term::Kind::Apply && is_float(term.dtype) && term.op != Op::Neg && term.op != Op::Abs;
}

}  // namespace

bool binds_real_numbers(const Match& match) {
  for (size_t variable = 0; variable < match.rule->variables.size(); ++variable) {
    const UOp node = match.bindings[variable].node;
    if (!node) continue;
    if (match.rule->variables[variable].kind == Variable::Kind::Counter && step_count(node) == 0)
      return false;
    if (const UOp constant = constant_behind(node); constant && !is_real_number(constant.value()))
      return false;
  }
  return true;
}

bool is_faithful(Op op, std::span<const UOp> operands, Scalar result) {
  if (!is_float(result.dtype())) return true;
  // The prover gives an infinity that the rule names its own meaning.
  if (!std::ranges::all_of(operands, is_real_number, &UOp::value)) return true;
  if (!is_real_number(result)) return false;
  const auto is_zero = [](UOp operand) { return operand.value().as_double() == 0; };
  const bool scales = op == Op::Mul || op == Op::Div || op == Op::Pow;
  if (op != Op::Exp && (!scales || std::ranges::any_of(operands, is_zero))) return true;
  const Scalar least_normal = Scalar::from_bits(result.dtype(), uint64_t{1} << fraction_bits(result.dtype()));
  return std::abs(result.as_double()) >= least_normal.as_double();
}

bool folds_faithfully(const Term& term, const Match& match) {
  return !contains(term, [&](const Term& part) {
    if (!may_round(part)) return false;
    UOps operands;
    for (const Term& operand : part.operands) {
      if (contains(operand, may_round)) return true;
      operands.push_back(match.graph->constant(known_value(operand, match).value()));
    }
    return !is_faithful(part.op, operands, known_value(part, match).value());
  });
}

}  // namespace tenet
