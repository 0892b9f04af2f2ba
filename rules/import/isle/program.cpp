#include "rules/import/isle/program.h"

#include <absl/strings/numbers.h>

#include <algorithm>

namespace tenet::isle {
namespace {

Sexpr without_at_signs(Sexpr form) {
  std::vector<Sexpr>& items = form.items;
  for (Sexpr& item : items) item = without_at_signs(std::move(item));
  for (size_t at = items.size(); at-- > 2;) {
    if (!items[at - 1].is("@")) continue;
    items[at - 2] = {Sexpr::Kind::List, "", {{Sexpr::Kind::Atom, "and"}, items[at - 2], items[at]}};
    items.erase(items.begin() + static_cast<int64_t>(at) - 1, items.begin() + static_cast<int64_t>(at) + 1);
    --at;
  }
  return form;
}

}  // namespace

void Program::read(SourceFile source) {
  const auto file = std::make_shared<const SourceFile>(std::move(source));
  for (const Sexpr& form : parse_sexprs({file})) {
    const Location where = {file, form.offset};
    if (form.head() == "rule") add_equation(form, where);
    if (form.head() == "decl") declare(form, where);
    if (form.head() != "extractor") continue;
    const Sexpr plain = without_at_signs(form);
    if (plain.items.size() != 3 || plain.items[1].head().empty())
      fail_at(where, "expected `(extractor (NAME ARGUMENT...) PATTERN)`");
    declarations_[std::string(plain.items[1].head())].extractor = {plain.items[1], plain.items[2]};
  }
}

const Declaration* Program::find(std::string_view name) const {
  const auto found = declarations_.find(name);
  return found == declarations_.end() ? nullptr : &found->second;
}

void Program::add_equation(const Sexpr& form, const Location& where) {
  const Sexpr plain = without_at_signs(form);
  Equation equation{.where = where, .text = fmt::to_string(form)};
  std::span<const Sexpr> rest = plain.arguments();
  for (; !rest.empty() && rest[0].is_atom(); rest = rest.subspan(1)) {
    if (!absl::SimpleAtoi(rest[0].text, &equation.priority)) equation.name = rest[0].text;
  }
  if (rest.size() < 2 || rest[0].head().empty()) fail_at(where, "expected `(rule (TERM PATTERN...) RESULT)`");
  equation.left = rest.front();
  equation.right = rest.back();
  for (const Sexpr& condition : rest.subspan(1, rest.size() - 2)) {
    const bool binds = condition.head() == "if-let" && condition.items.size() == 3;
    if (!binds && (condition.head() != "if" || condition.items.size() != 2))
      fail_at({where.file, condition.offset}, "expected `(if-let PATTERN EXPRESSION)` or `(if EXPRESSION)`");
    equation.conditions.emplace_back(binds ? condition.items[1] : Sexpr{Sexpr::Kind::Atom, "_"},
                                     condition.items.back());
  }
  const Equation& added = equations_.emplace_back(std::move(equation));
  std::vector<const Equation*>& list = declarations_[std::string(added.left.head())].equations;
  list.insert(std::ranges::upper_bound(list, added.priority, std::greater(), &Equation::priority), &added);
}

void Program::declare(const Sexpr& form, const Location& where) {
  const std::span<const Sexpr> parts = form.arguments();
  if (parts.size() < 3) fail_at(where, "expected `(decl NAME (TYPE...) TYPE)`");
  Declaration& declaration = declarations_[parts[parts.size() - 3].text];
  for (const Sexpr& flag : parts.first(parts.size() - 3)) {
    declaration.is_partial |= flag.is("partial");
    declaration.is_multi |= flag.is("multi");
  }
  declaration.parameters.clear();
  for (const Sexpr& type : parts[parts.size() - 2].items) declaration.parameters.push_back(type.text);
  declaration.result = parts.back().text;
}

}  // namespace tenet::isle
