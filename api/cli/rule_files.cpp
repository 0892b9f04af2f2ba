#include "api/cli/rule_files.h"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "api/cli/cache_directory.h"
#include "ir/suggest.h"
#include "ir/text_file.h"

namespace tenet::cli {
namespace {

const char* full_name(const Rule& rule) { return rule.name().c_str(); }
const char* short_name(const Rule& rule) { return full_name(rule) + table_of(rule).size() + 1; }

std::string suggestion_for(const std::string& glob, std::span<const Rule* const> rules) {
  std::vector<std::string> names;
  for (const Rule* rule : rules) {
    names.insert(names.end(), {rule->name(), short_name(*rule), fmt::format("{}.*", table_of(*rule))});
    if (table_of(*rule) == glob) return fmt::format("; did you mean `{}`?", names.back());
  }
  return did_you_mean(glob, std::vector<std::string_view>(names.begin(), names.end()));
}

}  // namespace

std::vector<Rule> read_rules(std::span<const std::string> files) {
  std::vector<Rule> rules;
  std::vector<std::string> errors;
  for (const std::string& file : files) {
    try {
      std::vector<Rule> parsed = parse_rules(read_rules_file(file));
      if (parsed.empty()) fail("{}: it holds no rules", file);
      std::ranges::move(parsed, std::back_inserter(rules));
    } catch (const InputError& error) {
      errors.emplace_back(error.what());
    }
  }
  if (!errors.empty()) fail("{}", fmt::join(errors, "\n"));
  return rules;
}

std::string_view table_of(const Rule& rule) {
  return std::string_view(rule.name()).substr(0, rule.name().find('.'));
}

std::vector<const Rule*> rules_matching(std::span<const std::string> globs,
                                        std::span<const Rule* const> rules, std::string_view flag) {
  std::set<const Rule*> matched;
  for (const std::string& glob : globs) {
    const auto match_by = [&](const char* (*name)(const Rule&)) {
      bool any = false;
      for (const Rule* rule : rules) {
        if (fnmatch(glob.c_str(), name(*rule), 0) != 0) continue;
        matched.insert(rule);
        any = true;
      }
      return any;
    };
    if (!match_by(full_name) && !match_by(short_name)) {
      fail("{}: no rule matches `{}`{}", flag, glob, suggestion_for(glob, rules));
    }
  }
  std::vector<const Rule*> chosen(rules.begin(), rules.end());
  std::erase_if(chosen, [&](const Rule* rule) { return !matched.contains(rule); });
  return chosen;
}

std::vector<const Rule*> rules_to_disable(std::span<const std::string> globs, std::span<const Rule> own) {
  if (globs.empty()) return {};
  std::vector<const Rule*> rules = addresses_of(own);
  std::ranges::copy(addresses_of(shipped_rules()), std::back_inserter(rules));
  return rules_matching(globs, rules, "--disable");
}

ProverOptions ProverFlags::options() const {
  if (!(timeout > 0)) fail("--timeout must be a positive number of seconds");
  ProverOptions options;
  options.timeout = timeout;
  options.threads = jobs;
  if (!no_cache) options.cache_directory = cache_directory("proofs");
  return options;
}

std::vector<Rule> ProverFlags::select(std::span<const Rule> rules) const {
  if (only.empty()) return {rules.begin(), rules.end()};
  std::vector<Rule> chosen;
  for (const Rule* rule : rules_matching(only, addresses_of(rules), "--only")) chosen.push_back(*rule);
  return chosen;
}

}  // namespace tenet::cli
