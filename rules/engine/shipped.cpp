#include "rules/engine/shipped.h"

#include <algorithm>
#include <iterator>
#include <map>

namespace tenet {

/// Defined by tenet_embed.
std::span<const EmbeddedFile> rule_table_files();
std::span<const EmbeddedFile> neighbour_table_files();
std::span<const EmbeddedFile> graph_table_files();
std::span<const EmbeddedFile> gradient_table_files();
std::span<const EmbeddedFile> sharding_table_files();
std::span<const EmbeddedFile> schedule_table_files();

namespace {

template <auto files>
std::span<const Rule> parsed_once() {
  static const std::vector<Rule> kRules = [] {
    std::vector<Rule> rules;
    for (const auto& [path, text] : files()) {
      std::ranges::move(parse_rules({std::string(path), std::string(text)}), std::back_inserter(rules));
    }
    return rules;
  }();
  return kRules;
}

std::vector<const Rule*> tables_of(Phase phase) {
  if (phase == Phase::NamedOps) return {};
  if (phase == Phase::Operators || phase == Phase::Weights) {
    std::vector<const Rule*> rules = addresses_of(neighbour_rules());
    if (phase == Phase::Weights) {
      std::ranges::copy(shipped_tables({"broadcasts", "constants_last", "weights"}, graph_rules()),
                        std::back_inserter(rules));
    }
    return rules;
  }
  if (phase == Phase::Tensors) return shipped_tables({"movement", "algebra", "select", "cast", "power"});

  if (phase == Phase::Kernels)
    return shipped_tables({"algebra", "logic", "select", "cast", "bits", "sums", "power", "compare",
                           "position", "index", "divmod", "collapse", "reduction", "fusion"});

  if (phase == Phase::Lowering) return shipped_tables({"shifts", "lowering", "narrowing", "half", "random"});

  return shipped_tables({"division", "narrowing", "shifts", "bf16", "soft_bf16", "soft_f16"});
}

}  // namespace

std::span<const Rule> shipped_rules() { return parsed_once<rule_table_files>(); }
std::span<const Rule> neighbour_rules() { return parsed_once<neighbour_table_files>(); }
std::span<const Rule> graph_rules() { return parsed_once<graph_table_files>(); }
std::span<const Rule> gradient_rules() { return parsed_once<gradient_table_files>(); }
std::span<const Rule> sharding_rules() { return parsed_once<sharding_table_files>(); }
std::span<const Rule> schedule_rules() { return parsed_once<schedule_table_files>(); }

std::vector<Rule> every_shipped_rule() {
  std::vector<Rule> rules;
  for (const std::span<const Rule> part : {shipped_rules(), neighbour_rules(), graph_rules(),
                                           gradient_rules(), sharding_rules(), schedule_rules()})
    rules.insert(rules.end(), part.begin(), part.end());
  return rules;
}

std::vector<const Rule*> addresses_of(std::span<const Rule> rules) {
  std::vector<const Rule*> addresses;
  for (const Rule& rule : rules) addresses.push_back(&rule);
  return addresses;
}

const Rule& rule_named(std::span<const Rule> rules, std::string_view name) {
  const auto found = std::ranges::find(rules, name, &Rule::name);
  if (found == rules.end()) fail<InternalError>("no rule `{}` is shipped", name);
  return *found;
}

std::vector<const Rule*> shipped_tables(std::initializer_list<std::string_view> tables,
                                        std::span<const Rule> rules) {
  std::vector<const Rule*> chosen;
  for (const std::string_view table : tables) {
    const size_t before = chosen.size();
    for (const Rule& rule : rules) {
      if (rule.name().starts_with(table) && rule.name()[table.size()] == '.') chosen.push_back(&rule);
    }
    if (chosen.size() == before) fail<InternalError>("no table `{}` is shipped", table);
  }
  return chosen;
}

std::vector<const Rule*> shipped_rules_of(Phase phase) {
  // Choosing them by name takes as long as a pass over a small program.
  thread_local std::map<Phase, std::vector<const Rule*>> chosen;
  if (!chosen.contains(phase)) chosen[phase] = tables_of(phase);
  return chosen[phase];
}

}  // namespace tenet
