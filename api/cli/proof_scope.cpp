#include "api/cli/proof_scope.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "ir/elaborate.h"
#include "verify/terms.h"

namespace tenet::cli {
namespace {

/// By the names of classes, where they fit.
std::string names_of(std::set<DType> types) {
  using Class = std::pair<const char*, bool (*)(DType)>;
  std::vector<std::string_view> names;
  for (const auto& [name, has] : std::initializer_list<Class>{{"any", [](DType) { return true; }},
                                                              {"ints", is_machine_int},
                                                              {"signed", is_signed},
                                                              {"unsigned", is_unsigned},
                                                              {"floats", is_float}}) {
    std::set<DType> members = {DType::Index};
    members.insert(kMachineTypes.begin(), kMachineTypes.end());
    std::erase_if(members, std::not_fn(has));
    if (!std::ranges::includes(types, members)) continue;
    std::erase_if(types, has);
    names.emplace_back(name);
  }
  for (const DType type : types) names.push_back(name_of(type));
  return fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace

std::string types_of(const Rule& rule) {
  std::vector<std::pair<std::string, std::set<DType>>> ranges;
  for (const RuleInstance& instance : rule.instances()) {
    Tokens choices = split_statements({"types", instance.types}).at(0);
    for (size_t range = 0; range == 0 || choices.accept(","); ++range) {
      const std::string name = choices.at("=", 1) ? choices.next().text + " in " : "";
      choices.accept("=");
      if (range == ranges.size()) ranges.emplace_back().first = name;
      ranges[range].second.insert(parse_dtype(choices));
    }
  }
  std::string text;
  for (const auto& [name, types] : ranges) text += (text.empty() ? "" : "; ") + name + names_of(types);
  return text;
}

std::string licences_of(const Rule& rule) {
  std::vector<std::string_view> names;
  for (size_t number = 0; number < kLicenceCount; ++number) {
    const auto licence = static_cast<Licence>(number);
    if (rule.needs().has(licence)) names.push_back(name_of(licence));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string scope_of(const Rule& rule, const Judgement& judgement) {
  if (judgement.verdict > Verdict::Bounded) return std::string(name_of(judgement.verdict));
  const RuleInstance& instance = rule.instances()[0];
  std::string scope(name_of(judgement.verdict));
  if (judgement.max_rank) {
    scope += fmt::format(" up to rank {}", *judgement.max_rank);
  } else if (instance.rank_classes > 0) {
    scope += " at any rank";
  }
  if (!extent_variables(instance).empty()) scope += " at any extent";
  return judgement.over_reals ? scope + " over the reals" : scope;
}

}  // namespace tenet::cli
