#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "api/cli/proof_reports.h"
#include "api/cli/rule_files.h"
#include "ir/elaborate.h"
#include "verify/terms.h"

namespace tenet::cli {
namespace {

constexpr std::string_view kIntroduction = R"(# Rules and their proofs

`tenet prove --markdown FILE` writes this page. A rule is proved at each of its types, for all values and bit
for bit, unless its row says otherwise.

| Scope | Meaning |
|---|---|
| at any rank | for tensors of every rank and size |
| up to rank N | for tensors of every size up to that rank |
| at any extent | for reductions of every extent that the guard allows, by induction where that is needed |
| over the reals | rounding is ignored, as the rule's licence allows |
)";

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
  if (judgement.verdict > Verdict::Bounded) return fmt::format("**{}**", judgement.verdict);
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

std::string as_code(std::string_view text) {
  std::string code = "`";
  for (const char c : text) {
    if (c == '|') code += '\\';
    if (c != ' ' || !code.ends_with(' ')) code += c;
  }
  return code + '`';
}

}  // namespace

std::string markdown_report(std::span<const ProofResult> results) {
  std::string page(kIntroduction);
  for (const std::vector<ProofResult>& table : by_table(results)) {
    page += fmt::format("\n## {}\n\n| Rule | Text | Types | Licences | Scope |\n|---|---|---|---|---|\n",
                        table_of(*table[0].rule));
    for (const ProofResult& result : table) {
      const Rule& rule = *result.rule;
      page += fmt::format("| `{}` | {} | {} | {} | {} |\n", rule.name(), as_code(rule.text()), types_of(rule),
                          licences_of(rule), scope_of(rule, result.judgement));
    }
  }
  return page;
}

}  // namespace tenet::cli
