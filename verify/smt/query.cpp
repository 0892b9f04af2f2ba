#include "verify/smt/query.h"

#include <fmt/format.h>

namespace tenet::smt {

std::string Query::fresh_name(std::string_view stem) { return fmt::format("{}!{}", stem, fresh_count_++); }

z3::expr Query::fresh(std::string_view stem, const z3::sort& sort) {
  return context_.constant(fresh_name(stem).c_str(), sort);
}

z3::expr Query::call(const std::string& name, std::span<const z3::expr> arguments,
                     const z3::sort& result) const {
  z3::sort_vector domain(context_);
  for (const z3::expr& argument : arguments) domain.push_back(argument.get_sort());
  // The suffix keeps a rule's names apart from the solver's own.
  return context_.function((name + "?").c_str(), domain, result)(arguments.size(), arguments.data());
}

Query::Key Query::key_of(const std::string& topic, const Exprs& key) {
  Key ids = {topic, {}};
  for (const z3::expr& part : key) ids.second.push_back(part.id());
  return ids;
}

Exprs Query::remember(const std::string& topic, const Exprs& key, const std::function<Exprs()>& make) {
  Key ids = key_of(topic, key);
  auto found = memories_.find(ids);
  if (found == memories_.end()) found = memories_.emplace(std::move(ids), Memory{key, make()}).first;
  return found->second.value;
}

bool Query::remembers(const std::string& topic, const Exprs& key) const {
  return memories_.contains(key_of(topic, key));
}

z3::expr Query::all(std::span<const z3::expr> conditions) const {
  z3::expr_vector parts(context_);
  for (const z3::expr& condition : conditions) parts.push_back(condition);
  return parts.empty() ? truth(true) : z3::mk_and(parts);
}

}  // namespace tenet::smt
