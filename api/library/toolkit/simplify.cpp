#include <algorithm>

#include "api/library/toolkit/rules.h"
#include "front/models/free_expression.h"
#include "rules/engine/rewriter.h"
#include "rules/engine/shipped.h"

namespace tenet::api {

Simplified simplify(const std::string& expression, const SimplifyOptions& options) {
  return for_caller([&] {
    Graph graph;
    Names unused;
    UOp result = read_expression(graph, expression, options.variables, &unused);
    for (const std::string& name : unused) tell(options.on_unused, name);
    const std::span<const Rule> own = proved(options.rules);
    Simplified found;
    const FiringListener note = [&](const Rule& rule, UOp before, UOp after) {
      found.steps.push_back({rule.name(), write_expression(before), write_expression(after)});
      tell(options.on_step, found.steps.back());
    };
    Profile profile;
    const std::vector<const Rule*> disabled = rules_to_disable(options.disabled_rules, own);
    const auto run = [&](Phase phase, std::vector<const Rule*> rules) {
      std::ranges::copy(shipped_rules_of(phase), std::back_inserter(rules));
      std::erase_if(rules, [&](const Rule* rule) { return std::ranges::count(disabled, rule) != 0; });
      const tenet::RuleSet set(rules, granted_by(inner(options.math)));
      result =
          Rewriter(set, options.trace ? note : nullptr, options.profile ? &profile : nullptr).rewrite(result);
    };
    run(Phase::Kernels, addresses_of(own));
    if (options.lower) {
      run(Phase::Lowering, {});
      run(Phase::Machine, {});
    }
    found.result = write_expression(result);
    found.type = name_of(result.dtype());
    for (const auto& [rule, cost] : profile) {
      const std::chrono::duration<double> time = cost.time;
      found.profile.emplace_back(rule->name(), cost.attempts, cost.firings, time.count());
    }
    // The order does not depend on the clock.
    std::ranges::sort(found.profile, {},
                      [](const RuleProfile& row) { return std::pair(-row.attempts, row.rule); });
    return found;
  });
}

}  // namespace tenet::api
