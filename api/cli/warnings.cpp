#include "api/cli/warnings.h"

#include <map>

#include "api/cli/rule_files.h"
#include "rules/lint/lint.h"

namespace tenet::cli {
namespace {

constexpr size_t kMostPrinted = 10;

Warning to_warning(const RuleWarning& warning) {
  if (warning.kind == RuleWarning::Kind::NeverFires)
    return {"never-fires", "never fires: " + warning.message};
  return {"may-not-terminate", "may not terminate: " + warning.message};
}

/// Copies of a rule share its place.
std::pair<const SourceFile*, size_t> identity_of(const Rule& rule) {
  return {rule.where().file.get(), rule.where().offset};
}

}  // namespace

void add_warnings(std::span<const Rule> rules, std::span<ProofResult> results) {
  std::map<std::pair<const SourceFile*, size_t>, ProofResult*> sound;
  std::map<std::string_view, std::vector<const Rule*>> tables;
  for (ProofResult& result : results) {
    if (result.status == Status::Wrong) continue;
    sound[identity_of(*result.rule)] = &result;
    tables.try_emplace(table_of(*result.rule));
  }
  for (const Rule& rule : rules) {
    if (const auto table = tables.find(table_of(rule)); table != tables.end()) table->second.push_back(&rule);
  }
  for (const auto& [name, table] : tables) {
    for (const RuleWarning& warning : lint_rules(table)) {
      const auto result = sound.find(identity_of(*warning.rule));
      if (result != sound.end()) result->second->warnings.push_back(to_warning(warning));
    }
  }
}

void print_warnings(std::span<const ProofResult> results) {
  size_t count = 0;
  for (const ProofResult& result : results) {
    for (const Warning& warning : result.warnings) {
      if (++count > kMostPrinted) continue;
      fmt::print(stderr, "{}: warning: {} {}\n", result.rule->where(), result.rule->name(), warning.message);
    }
  }
  if (count > kMostPrinted) {
    fmt::print(stderr, "and {} more: --json lists every warning, and --no-lint turns them off\n",
               count - kMostPrinted);
  }
}

}  // namespace tenet::cli
