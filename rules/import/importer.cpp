#include "rules/import/importer.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "ir/text/words.h"
#include "rules/language/scope.h"

namespace tenet {
namespace {

/// The first error, without its place in a text that the user has not seen.
std::string reason_in(std::string_view message, std::string_view file) {
  message = message.substr(0, message.find('\n'));
  if (message.starts_with(file)) message.remove_prefix(message.find(' ') + 1);
  if (message.starts_with("error: ")) message.remove_prefix(message.find(' ') + 1);
  return std::string(message);
}

}  // namespace

std::string identifier_for(std::string_view name) {
  std::string word(name);
  std::ranges::replace_if(word, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  if (word.empty() || absl::ascii_isdigit(word[0])) word.insert(0, "_");
  const bool is_special = std::ranges::count(text::kReservedWords, word) != 0 || word == "table" ||
                          kind_by_name(word) == Variable::Kind::Constant;
  return is_special ? word + "_" : word;
}

void name_each_once(std::span<ForeignRule> rules) {
  std::set<std::pair<const SourceFile*, std::string>> taken;
  for (ForeignRule& rule : rules) {
    rule.name = rule.name.empty() ? fmt::format("line{}", rule.where.line()) : identifier_for(rule.name);
    while (!taken.emplace(rule.where.file.get(), rule.name).second) rule.name += '_';
  }
}

Rule RuleImporter::read(const ForeignRule& foreign, const Prelude& prelude) {
  constexpr std::string_view kTextName = "<imported>";
  const std::string table = identifier_for(std::filesystem::path(foreign.where.file->name).stem().string());
  const std::string& name = foreign.name;
  Rule rule;
  rule.name_ = fmt::format("{}.{}", table, name);
  rule.where_ = foreign.where;
  rule.text_ = foreign.text;
  rule.context_ = prelude.context;
  auto translation = std::make_shared<Translation>();
  translation->preludes = prelude.names;
  rule.translation_ = translation;
  try {
    std::vector<ImportedCase> cases = foreign.cases();
    const auto is_warning = [](const ImportedCase& one) { return one.body.empty(); };
    if (const auto first = std::ranges::find_if(cases, is_warning); first != cases.end())
      translation->warning = first->label;
    std::erase_if(cases, is_warning);
    if (cases.empty()) throw Unreadable("its pattern matches nothing at the types that Tenet has");
    for (size_t number = 1; const auto& [types, body, label] : cases) {
      translation->rules +=
          fmt::format("{}{} for {}: {}{}{}\n", name, cases.size() > 1 ? fmt::format("_{}", number++) : "",
                      types, body, label.empty() ? "" : "  # ", label);
    }
    const std::string header = prelude.context.has_poison ? "table t with poison\n" : "table t\n";
    std::vector<Rule> parts =
        parse_rules({std::string(kTextName), header + translation->rules}, prelude.context.definitions);
    rule.meaning_ = translation->rules;
    for (size_t position = 0; position < parts.size(); ++position) {
      rule.meaning_ += parts[position].meaning_;
      for (RuleInstance& instance : parts[position].instances_) {
        if (!cases[position].label.empty()) instance.types = cases[position].label;
        rule.instances_.push_back(std::move(instance));
      }
    }
  } catch (const InputError& error) {
    translation->rules.clear();
    translation->obstacle = reason_in(error.what(), kTextName);
  }
  return rule;
}

}  // namespace tenet
