#include "rules/lint/lint.h"

#include <algorithm>
#include <iterator>

#include "rules/lint/checks.h"

namespace tenet {

std::vector<RuleWarning> lint_rules(std::span<const Rule* const> all) {
  // A directed rule is applied once, where its pass chooses, and one with several outputs runs apart.
  std::vector<const Rule*> rules(all.begin(), all.end());
  std::erase_if(rules, [](const Rule* rule) {
    // A rule that calls a `fn` is most often about another engine, which these lints know nothing of.
    return rule->instances()[0].is_directed || rule->output_count() > 1 || !rule->meaning().empty() ||
           std::ranges::any_of(rule->instances(), &RuleInstance::is_for_proof);
  });
  std::vector<RuleWarning> warnings = lint::find_dead_rules(rules);
  std::vector<const Rule*> live;
  std::ranges::copy_if(rules, std::back_inserter(live), [&](const Rule* rule) {
    return std::ranges::count(warnings, rule, &RuleWarning::rule) == 0;
  });
  std::ranges::move(lint::find_nonterminating_rules(live), std::back_inserter(warnings));
  std::ranges::sort(warnings, {},
                    [&](const RuleWarning& warning) { return std::ranges::find(rules, warning.rule); });
  return warnings;
}

}  // namespace tenet
