#include "rules/language/overloads.h"

#include "rules/language/term_checker.h"

namespace tenet {
namespace {

/// One for each of a function's type names. It is Void while it is open.
using Choices = std::vector<TypeChoice>;

std::optional<DType> settled(const Expr& type, const Choices& choices) {
  const std::optional<DType> found = type_spelt(type, choices);
  return found == DType::Void ? std::nullopt : found;
}

std::optional<DType> type_of(const FunctionSyntax::Parameter& parameter, const Choices& choices) {
  return parameter.type ? settled(*parameter.type, choices) : type_named(parameter.name.text, choices);
}

bool fits(const FunctionSyntax& function, ArgumentTypes arguments, const Choices& choices) {
  for (size_t i = 0; i < choices.size(); ++i) {
    if (choices[i].dtype != DType::Void && !function.types[i].admits(choices[i].dtype)) return false;
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i] && type_of(function.parameters[i], choices).value_or(*arguments[i]) != arguments[i])
      return false;
  }
  return true;
}

/// What the arguments say of the types, unless they do not fit.
std::optional<Choices> choices_for(const FunctionSyntax& function, ArgumentTypes arguments) {
  if (arguments.size() != function.parameters.size()) return std::nullopt;
  Choices choices;
  for (const TypeWords& range : function.types) choices.push_back({range.name, DType::Void});
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto& [name, type] = function.parameters[i];
    const auto choice = std::ranges::find(choices, type ? type->text : name.text, &TypeChoice::name);
    if (arguments[i] && choice != choices.end()) choice->dtype = *arguments[i];
  }
  return fits(function, arguments, choices) ? std::optional(choices) : std::nullopt;
}

/// Gives whether every type could be settled.
bool settle(const FunctionSyntax& function, Choices& choices, DType wanted, DType fallback) {
  const auto known =
      std::ranges::find_if(choices, [](const TypeChoice& one) { return one.dtype != DType::Void; });
  const DType first = known == choices.end() ? wanted : known->dtype;
  for (size_t i = 0; i < choices.size(); ++i) {
    for (const DType type :
         {choices[i].name == function.result_type.text ? wanted : first, first, fallback}) {
      if (choices[i].dtype == DType::Void && function.types[i].admits(type)) choices[i].dtype = type;
    }
  }
  const auto is_settled = [&](const auto& parameter) { return type_of(parameter, choices).has_value(); };
  return std::ranges::count(choices, DType::Void, &TypeChoice::dtype) == 0 &&
         std::ranges::all_of(function.parameters, is_settled) && settled(function.result_type, choices);
}

CheckedFunction check_body(const FunctionSyntax& function, Choices choices) {
  CheckedFunction checked = {&function};
  const DType result_type = settled(function.result_type, choices).value();
  if (choices.empty()) choices.push_back({"", result_type});
  Scope scope(function.callees, choices);
  for (const FunctionSyntax::Parameter& parameter : function.parameters) {
    checked.parameters.push_back(type_of(parameter, choices).value());
    if (parameter.type) scope.add(parameter.name.text, Variable::Kind::Let, checked.parameters.back());
  }
  const RuleSyntax no_rule;
  TermChecker terms(no_rule, scope, fmt::format("`{}` at {}", function.name.text, describe(choices)));
  terms.begin(TermChecker::Part::Function);
  for (const auto& [kind, name, value, text] : function.steps) {
    const bool binds = kind == StepKind::Bind;
    checked.steps.push_back({kind, binds ? terms.check(value, scope.rule_type())
                                         : terms.check_as(value, DType::Bool, "a condition")});
    if (binds) scope.add(name.text, Variable::Kind::Let, checked.steps.back().value.dtype);
  }
  checked.result = terms.check_as(function.result, result_type, "the result");
  return checked;
}

const CheckedFunction& checked_at(const FunctionSyntax& function, const Choices& choices) {
  std::vector<DType> key;
  for (const TypeChoice& choice : choices) key.push_back(choice.dtype);
  // A function calls only those before it, so the locks are always taken in one order.
  const std::scoped_lock lock(function.mutex);
  const auto found = function.checked.find(key);
  if (found != function.checked.end()) return found->second;
  return function.checked.emplace(key, check_body(function, choices)).first->second;
}

}  // namespace

std::optional<DType> result_type_of(const Overloads& overloads, ArgumentTypes arguments) {
  std::optional<DType> result;
  for (const auto& function : overloads) {
    const std::optional<Choices> choices = choices_for(*function, arguments);
    if (!choices) continue;
    const std::optional<DType> own = settled(function->result_type, *choices);
    if (!own || result.value_or(*own) != own) return std::nullopt;
    result = own;
    if (std::ranges::count(arguments, std::optional<DType>()) == 0) break;
  }
  return result;
}

const CheckedFunction* choose(const Overloads& overloads, ArgumentTypes arguments, DType wanted,
                              DType fallback) {
  wanted = result_type_of(overloads, arguments).value_or(wanted);
  for (const bool needs_wanted : {true, false}) {
    for (const auto& function : overloads) {
      std::optional<Choices> choices = choices_for(*function, arguments);
      if (choices && settle(*function, *choices, wanted, fallback) && fits(*function, arguments, *choices) &&
          (!needs_wanted || settled(function->result_type, *choices) == wanted))
        return &checked_at(*function, *choices);
    }
  }
  return nullptr;
}

void check_first_choice(const FunctionSyntax& function) {
  Choices choices;
  for (const TypeWords& words : function.types) choices.push_back({words.name, words.range().types[0]});
  if (settle(function, choices, DType::Void, DType::Void)) checked_at(function, choices);
}

}  // namespace tenet
