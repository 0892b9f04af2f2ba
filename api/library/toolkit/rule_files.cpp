#include "api/library/toolkit/rule_files.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "api/library/toolkit/proofs.h"
#include "ir/text/tokens.h"
#include "rules/import/importer.h"
#include "support/text_file.h"
#include "verify/prover/jobs.h"

namespace tenet::api {
namespace {

Prelude prelude_after(const char* shipped, std::span<const std::string> names) {
  std::vector<std::string> all = {shipped};
  all.insert(all.end(), names.begin(), names.end());
  return read_preludes(all);
}

std::vector<Rule> imported(std::vector<ForeignRule> foreign, const Prelude& prelude,
                           const std::string& source) {
  if (foreign.empty()) fail("{}: it holds no rules", source);
  name_each_once(foreign);
  std::vector<std::optional<Rule>> read(foreign.size());
  run_jobs(foreign.size(), 0, [&](size_t job) { read[job] = RuleImporter::read(foreign[job], prelude); });
  std::vector<Rule> rules;
  rules.reserve(read.size());
  for (std::optional<Rule>& rule : read) rules.push_back(std::move(rule).value());
  return rules;
}

}  // namespace

std::vector<Rule> rules_in(SourceFile file, std::shared_ptr<const Definitions> given) {
  const std::string name = file.name;
  std::vector<Rule> rules = parse_rules(std::move(file), std::move(given));
  if (rules.empty()) fail("{}: it holds no rules", name);
  return rules;
}

std::vector<Rule> read_rules(std::span<const std::string> paths, std::span<const std::string> preludes) {
  const std::shared_ptr<const Definitions> given = read_preludes(preludes).context.definitions;
  const auto read = [&](const std::string& path) {
    if (path.ends_with(".isle"))
      fail("{}: ISLE is read by the folder, as in `--isle cranelift/codegen/src`", path);
    if (!path.ends_with(".egg") && !path.ends_with(".rs")) return rules_in(read_rules_file(path), given);
    const Prelude prelude = prelude_after("egglog", preludes);
    return imported(egg_rules(read_rules_file(path), prelude), prelude, path);
  };
  std::vector<Rule> rules;
  std::vector<std::string> errors;
  for (const std::string& path : paths) {
    try {
      std::ranges::move(read(path), std::back_inserter(rules));
    } catch (const tenet::InputError& error) {
      errors.emplace_back(error.what());
    }
  }
  if (!errors.empty()) fail("{}", fmt::join(errors, "\n"));
  return rules;
}

std::vector<Rule> read_isle(const std::string& folder, std::span<const std::string> preludes) {
  const Prelude prelude = prelude_after("isle", preludes);
  return imported(isle_rules(folder, prelude), prelude, folder);
}

std::string translation_of(std::span<const Rule> rules) {
  std::string text;
  std::string_view table;
  for (const Rule& rule : rules) {
    const Translation* translation = rule.translation();
    if (translation == nullptr)
      fail_at(rule.where(), "`{}` is written in Tenet's own language already", rule.name());
    for (size_t i = 0; &rule == rules.data() && i < translation->preludes.size(); ++i)
      text += fmt::format("use {}\n", quoted_string(translation->preludes[i]));
    if (table != table_of(rule))
      text += fmt::format("\ntable {}{}\n", table_of(rule), rule.context().has_poison ? " with poison" : "");
    table = table_of(rule);
    text += fmt::format("\n# {}\n{}", rule.text(), translation->rules);
    if (!translation->obstacle.empty())
      text += fmt::format("# It cannot be read: {}\n", translation->obstacle);
  }
  return text;
}

}  // namespace tenet::api
