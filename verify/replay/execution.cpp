#include "verify/replay/execution.h"

#include <algorithm>
#include <utility>

#include "ir/eval/arithmetic.h"
#include "rules/language/definitions.h"
#include "rules/language/term_kinds.h"

namespace tenet {

bool Behaviour::allows(const Behaviour& result, bool no_signed_zeros) const {
  if (kind == Kind::Undefined) return true;
  if (kind == Kind::Poison) return result.kind <= Kind::Poison;
  if (kind != result.kind) return false;
  const bool ignores_signs = no_signed_zeros && is_float(value.dtype());
  return kind == Kind::Trap || value == result.value ||
         (ignores_signs && value.as_double() == result.value.as_double());
}

Behaviour Execution::run(const Term& side, std::vector<Counterexample::Entry>* steps) {
  lets_.clear();
  ending_.reset();
  kind_is_chosen_ = false;
  steps_ = steps;
  const Value value = evaluate(side, nullptr);
  if (side.operands.empty() && !is_let(side, instance_)) note(side, value);
  steps_ = nullptr;
  return {ending_.value_or(value.is_poison ? Behaviour::Kind::Poison : Behaviour::Kind::Value), value.value,
          kind_is_chosen_, value.is_chosen};
}

bool Execution::may_hold(const Term& clause) { return truth(clause, nullptr) != Truth::False; }

bool Execution::is_poison(int variable) const {
  if (!instance_.effects) return false;
  const auto flag = instance_.effects->poison_flags.find(variable);
  return flag != instance_.effects->poison_flags.end() &&
         assignment_.variables[flag->second].values[0].bits() != 0;
}

Execution::Value Execution::evaluate(const Term& term, const Locals* locals) {
  if (term.kind == Term::Kind::Literal) return {term.value};
  if (term.operands.empty() && term.kind != Term::Kind::Invoke)
    return locals != nullptr ? (*locals)[term.variable] : leaf(term);
  Locals operands;
  operands.reserve(term.operands.size());
  for (const Term& operand : term.operands) operands.push_back(evaluate(operand, locals));
  Value value;
  if (term.kind == Term::Kind::Invoke) {
    value = call(*term.function, std::move(operands));
  } else if (term.kind == Term::Kind::IsPoison) {
    value = {Scalar::from_bool(operands[0].is_poison)};
  } else if (term.kind == Term::Kind::Freeze) {
    value = operands[0].is_poison ? Value{assignment_.variables[term.variable].values[0], false, true}
                                  : operands[0];
  } else {
    value = applied(term, operands);
  }
  if (locals == nullptr) note(term, value);
  return value;
}

Execution::Value Execution::leaf(const Term& term) {
  if (is_let(term, instance_)) {
    if (const auto known = lets_.find(term.variable); known != lets_.end()) return known->second;
    const Value value = evaluate(instance_.definition_of(term.variable), nullptr);
    note(term, value);
    return lets_[term.variable] = value;
  }
  const Assigned& assigned = assignment_.variables[term.variable];
  if (is_variable(term)) return {assigned.values[0], is_poison(term.variable)};
  return {(term.kind == Term::Kind::Lo ? assigned.lo : assigned.hi).value()};
}

Execution::Value Execution::applied(const Term& term, std::span<const Value> operands) {
  const bool has_poison = std::ranges::any_of(operands, &Value::is_poison);
  if (term.op == Op::Where) {
    const Value& condition = operands[0];
    const Value& branch = operands[condition.value.bits() != 0 ? 1 : 2];
    kind_is_chosen_ |= condition.is_chosen && has_poison;
    return {branch.value, condition.is_poison || branch.is_poison, condition.is_chosen || branch.is_chosen};
  }
  std::array<Scalar, 3> values;
  std::ranges::transform(operands, values.begin(), &Value::value);
  return {apply(term.op, term.dtype, std::span(values).first(operands.size())), has_poison,
          std::ranges::any_of(operands, &Value::is_chosen)};
}

Execution::Value Execution::call(const CheckedFunction& function, Locals locals) {
  bool is_poison = false;
  for (size_t position = 0; position < function.steps.size(); ++position) {
    const auto& [kind, term] = function.steps[position];
    if (kind == StepKind::Bind) {
      const Value bound = evaluate(term, &locals);
      locals.push_back(bound);
      continue;
    }
    const Truth holds = truth(term, &locals);
    left_the_model_ |= kind == StepKind::Unmodelled && holds == Truth::True;
    is_poison |= kind == StepKind::Poison && holds != Truth::False;
    if (holds == Truth::False || ending_ || kind == StepKind::Unmodelled) continue;
    if (steps_ != nullptr) cause_ = function.syntax->steps[position].text;
    if (kind == StepKind::Poison) continue;
    ending_ =
        kind == StepKind::Traps && holds == Truth::True ? Behaviour::Kind::Trap : Behaviour::Kind::Undefined;
  }
  Value result = evaluate(function.result, &locals);
  result.is_poison |= is_poison;
  return result;
}

Execution::Truth Execution::truth(const Term& condition, const Locals* locals) {
  if (applies(condition, Op::Not)) {
    const Truth inner = truth(condition.operands[0], locals);
    return inner == Truth::Either ? inner : inner == Truth::True ? Truth::False : Truth::True;
  }
  if (applies(condition, Op::And) || applies(condition, Op::Or)) {
    const Truth a = truth(condition.operands[0], locals);
    const Truth b = truth(condition.operands[1], locals);
    return condition.op == Op::And ? std::min(a, b) : std::max(a, b);
  }
  const Value value = evaluate(condition, locals);
  kind_is_chosen_ |= value.is_chosen;
  return value.is_poison ? Truth::Either : value.value.bits() != 0 ? Truth::True : Truth::False;
}

void Execution::note(const Term& term, const Value& value) {
  if (steps_ == nullptr) return;
  std::string text = value.is_poison ? "poison" : value.value.to_string();
  if (ending_) text = ending_ == Behaviour::Kind::Trap ? "a trap" : "undefined";
  const std::string cause = std::exchange(cause_, "");
  if (!cause.empty() && cause != "true" && (ending_ || value.is_poison))
    text += fmt::format(" (since {})", cause);
  const Counterexample::Entry entry = {print_term(term, instance_), text};
  const auto is_the_same = [&](const Counterexample::Entry& other) {
    return other.expression == entry.expression && other.value == entry.value;
  };
  if (std::ranges::none_of(*steps_, is_the_same)) steps_->push_back(entry);
  if (ending_) steps_ = nullptr;
}

}  // namespace tenet
