#include "verify/smt/query.h"

#include <fmt/format.h>

#include <algorithm>

namespace tenet::smt {

z3::expr Query::fresh(std::string_view stem, const z3::sort& sort) {
  return call(fmt::format("{}!{}", stem, fresh_count_++), {}, sort);
}

z3::expr Query::call(const std::string& name, std::span<const z3::expr> arguments, const z3::sort& result) {
  expect_time_left();
  auto symbol = symbols_.find(name);
  if (symbol == symbols_.end()) {
    z3::sort_vector domain(context_);
    for (const z3::expr& argument : arguments) domain.push_back(argument.get_sort());
    // The suffix keeps a rule's names apart from the solver's own.
    symbol = symbols_.emplace(name, context_.function((name + "?").c_str(), domain, result)).first;
  }
  return symbol->second(arguments.size(), arguments.data());
}

void Query::define(const z3::expr& fact) {
  expect_time_left();
  definitions_.push_back(fact);
}

void Query::expect_time_left() const {
  if (deadline_.has_passed()) throw Unsupported("the rule was too large to encode in time");
}

bool Query::Key::operator<(const Key& other) const {
  if (topic != other.topic) return topic < other.topic;
  return std::ranges::lexicographical_compare(terms, other.terms, {}, &z3::expr::id, &z3::expr::id);
}

Exprs Query::remember(const std::string& topic, const Exprs& key, const std::function<Exprs()>& make) {
  Key whole = {topic, key};
  auto found = memories_.find(whole);
  if (found == memories_.end()) found = memories_.emplace(std::move(whole), make()).first;
  return found->second;
}

z3::expr Query::all(std::span<const z3::expr> conditions) const {
  z3::expr_vector parts(context_);
  for (const z3::expr& condition : conditions) parts.push_back(condition);
  return parts.empty() ? truth(true) : z3::mk_and(parts);
}

}  // namespace tenet::smt
