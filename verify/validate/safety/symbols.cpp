#include "verify/validate/safety/symbols.h"

#include <algorithm>

#include "passes/kernel.h"

namespace tenet::safety {
namespace {

using values::Kind;

/// Counted, not timed, so that verdicts repeat.
constexpr int64_t kMostCases = 1024;
constexpr int64_t kCasesPerUndecided = 256;

/// An argument may hold anything. Any other unknown stands in for a value that is not followed.
bool is_stand_in(Term term) { return term->kind == Kind::Memory && !in_space(term->node, Space::Argument); }

}  // namespace

Term Symbols::counter(std::string name, Wide count) {
  const Term symbol = terms().symbol(0, static_cast<int64_t>(std::clamp<Wide>(count, 1, INT64_MAX) - 1));
  if (!symbol->is_constant()) names_.emplace(symbol, std::move(name));
  return symbol;
}

Term Symbols::twin(Term symbol) { return counter(names_.at(symbol) + "'", width(symbol)); }

Answer Symbols::find_failure(Term claim, Term given) {
  if (claim->is_true() || claim == given || given->is_false()) return {Status::Unsat};
  if (const auto found = answers_.find({claim, given}); found != answers_.end()) return found->second;
  int64_t cases = kMostCases;
  Answer answer = solve(claim, given, cases);
  if (answer.is_sat() && std::ranges::any_of(values::subterms({claim, given}), is_stand_in))
    answer.status = Status::Unknown;
  return answers_.emplace(std::pair(claim, given), std::move(answer)).first->second;
}

/// Splits into cases where the solver gives up, so it recurses at most once for each symbol.
Answer Symbols::solve(Term claim, Term given, int64_t& cases) {
  if (claim->is_true() || given->is_false()) return {Status::Unsat};
  Answer whole = queries_.find_difference(claim, terms().truth(true), given, values::Integers::Exact);
  if (!whole.is_unknown()) return whole;

  cases -= kCasesPerUndecided;
  const Term symbol = reader_.symbol_to_split({claim, given}, cases);
  if (symbol == nullptr) return {Status::Unknown};
  for (Wide value = symbol->bounds.lo; value <= symbol->bounds.hi; ++value) {
    const values::TermMap fixed{{symbol, terms().index(value)}};
    Answer answer = solve(terms().substitute(claim, fixed), terms().substitute(given, fixed), --cases);
    if (answer.is_sat()) answer.model[symbol] = static_cast<int64_t>(value);
    if (!answer.is_unsat()) return answer;
  }
  return {Status::Unsat};
}

std::optional<Wide> Symbols::value_at(Term term, const values::Point& point) {
  const Term value = terms().rewrite(term, [&](Term part) -> Term {
    if (part->kind != Kind::Symbol) return nullptr;
    return terms().index(point.contains(part) ? point.at(part) : part->bounds.lo);
  });
  return value->is_constant() ? std::optional(value->value.as_int()) : std::nullopt;
}

std::string Symbols::describe(const values::Point& point) const {
  std::map<size_t, std::string> by_age;
  const auto show = [&](Term symbol, std::string_view name) {
    if (point.contains(symbol)) by_age[symbol->id] = fmt::format("{} = {}", name, point.at(symbol));
  };
  for (const auto& [size, symbol] : reader_.inputs()) show(symbol, size.arg_as<VarArg>().name);
  for (const auto& [symbol, name] : names_) show(symbol, name);
  std::string text;
  for (const auto& [age, entry] : by_age) text += (text.empty() ? " at " : ", ") + entry;
  return text;
}

}  // namespace tenet::safety
