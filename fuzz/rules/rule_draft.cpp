#include "fuzz/rules/rule_draft.h"

#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "verify/prover/terms.h"

namespace tenet::fuzz {
namespace {

bool takes_annotation(int variable, const RuleInstance& rule) {
  const Variable::Kind kind = rule.variables[variable].kind;
  return kind != Variable::Kind::PerAxis && kind != Variable::Kind::Counter && kind != Variable::Kind::Let &&
         std::ranges::count(extent_variables(rule), variable) == 0;
}

/// The first type that the rule names, from "u8" or "T = i32, U = i8".
DType own_type_of(const RuleInstance& instance) {
  const std::string first = instance.types.substr(0, instance.types.find(','));
  return dtype_named(first.substr(first.rfind(' ') + 1)).value();
}

/// A variable whose name is the text, which is how `print_term` comes to print it.
Term verbatim(std::string text, DType dtype, RuleInstance& rule) {
  rule.variables.push_back({std::move(text), Variable::Kind::Let, dtype});
  return {
      .kind = Term::Kind::Variable, .dtype = dtype, .variable = static_cast<int>(rule.variables.size()) - 1};
}

}  // namespace

RuleDraft::RuleDraft(const RuleInstance& instance, Licences needs)
    : rule(instance), type(own_type_of(instance)), needs(needs) {
  for (const Variable& variable : rule.variables) names_.insert(variable.name);
}

std::string RuleDraft::annotated(const Term& term) const {
  RuleInstance copy{.variables = rule.variables, .pattern = term};
  for (Term* place : places_in(copy.pattern)) {
    if ((is_variable(*place) || place->kind == Term::Kind::At) && place->dtype != type &&
        takes_annotation(place->variable, rule))
      *place = verbatim(fmt::format("{}:{}", print_term(*place, copy), place->dtype), place->dtype, copy);
  }
  return print_term(copy.pattern, copy);
}

std::string RuleDraft::spell(const Term& term) const { return fmt::format("({})", annotated(term)); }

std::string RuleDraft::spell(int variable) const {
  return annotated(
      {.kind = Term::Kind::Variable, .dtype = rule.variables[variable].dtype, .variable = variable});
}

void RuleDraft::replace(Term& place, const std::string& text) {
  place = verbatim(fmt::format("({})", text), place.dtype, rule);
}

std::string RuleDraft::fresh_name(char stem, std::optional<DType> dtype) {
  for (int number = 0;; ++number) {
    const std::string name = fmt::format("{}{}", stem, number);
    if (names_.insert(name).second) return dtype && dtype != type ? fmt::format("{}:{}", name, *dtype) : name;
  }
}

std::vector<Term*> RuleDraft::places() {
  std::vector<Term*> places = places_in(rule.pattern);
  const auto add = [&](Term& place) { places.push_back(&place); };
  change_terms(rule.result, add);
  for (RuleOutput& other : rule.others) {
    change_terms(other.pattern, add);
    change_terms(other.result, add);
  }
  for (Term& clause : rule.guard) change_terms(clause, add);
  for (Definition& let : rule.lets) change_terms(let.value, add);
  for (Proposal& proposal : rule.proposals) {
    for (Term& argument : proposal.arguments) change_terms(argument, add);
  }
  return places;
}

std::string RuleDraft::text(std::string_view name, std::optional<DType> other_type) const {
  const auto print = [&](const Term& term) { return print_term(term, rule); };
  std::string patterns = annotated(rule.pattern);
  std::string results = print(rule.result);
  for (const RuleOutput& other : rule.others) {
    patterns += ", " + annotated(other.pattern);
    results += ", " + print(other.result);
  }
  std::string body = fmt::format("{} => {}", patterns, results);
  for (const Proposal& proposal : rule.proposals) {
    std::vector<std::string> names;
    std::vector<std::string> arguments;
    names.reserve(proposal.results.size());
    for (const int result : proposal.results) names.push_back(rule.variables[result].name);
    std::ranges::transform(proposal.arguments, std::back_inserter(arguments), print);
    body += fmt::format("  with {} = {}({})", fmt::join(names, ", "), proposal.proposer,
                        fmt::join(arguments, ", "));
  }
  for (const Definition& let : rule.lets)
    body += fmt::format("  let {} = {}", rule.variables[let.variable].name, print(let.value));
  for (const Term& clause : rule.guard)
    body += (&clause == rule.guard.data() ? "  if " : ", ") + print(clause);
  for (const Variable& variable : rule.variables) {
    if (variable.is_constant)
      body += fmt::format("  if {}constant({})", *variable.is_constant ? "" : "not ", variable.name);
  }
  for (const std::string& clause : added) body += "  " + clause;
  if (!needs.empty()) body += fmt::format("  needs {}", fmt::join(names_of(needs), ", "));
  if (!other_type) return fmt::format("{} for {}: {}", name, type, body);
  return fmt::format("{} for T in {}, {}: {}", name, type, *other_type,
                     absl::StrReplaceAll(body, {{fmt::format("{}(", type), "T("}}));
}

std::optional<RuleDraft> RuleDraft::checked() const {
  try {
    const Rule parsed = parse_rules({"draft", rules_file(std::array{text("r")})}).at(0);
    return RuleDraft(parsed.instances()[0], parsed.needs());
  } catch (const InputError&) {
    if (needs.empty() || !granted_by(MathMode::Default).covers(needs)) return std::nullopt;
    // Only a reduction may need no more than the default licences.
    RuleDraft widened = *this;
    widened.needs.add(Licence::NoSignedZeros);
    return widened.checked();
  }
}

std::vector<Term*> places_in(Term& term) {
  std::vector<Term*> places;
  change_terms(term, [&](Term& place) { places.push_back(&place); });
  return places;
}

std::string rules_file(std::span<const std::string> lines) {
  return fmt::format("table fuzz\n{}\n", fmt::join(lines, "\n"));
}

}  // namespace tenet::fuzz
