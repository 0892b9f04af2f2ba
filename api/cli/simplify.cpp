#include "api/cli/simplify.h"

#include <algorithm>

#include "api/cli/prove.h"
#include "api/cli/report.h"
#include "front/free_expression.h"

namespace tenet::cli {
namespace {

/// Prints the costs, and gives them for the report. The order does not depend on the clock.
Json::List print_profile(const Profile& profile) {
  std::vector<std::pair<const Rule*, RuleCost>> rows(profile.begin(), profile.end());
  std::ranges::sort(rows, {},
                    [](const auto& row) { return std::pair(-row.second.attempts, row.first->name()); });
  Json::List entries;
  fmt::print("{:>8}  {:>7}  {:>9}  rule\n", "attempts", "firings", "time (us)");
  for (const auto& [rule, cost] : rows) {
    const double seconds = std::chrono::duration<double>(cost.time).count();
    fmt::print("{:>8}  {:>7}  {:>9.1f}  {}\n", cost.attempts, cost.firings, seconds * 1e6, rule->name());
    entries.emplace_back(Json::Object{{"rule", rule->name()},
                                      {"attempts", cost.attempts},
                                      {"firings", cost.firings},
                                      {"seconds", seconds}});
  }
  return entries;
}

}  // namespace

Status simplify(const SimplifyOptions& options) {
  Graph graph;
  Names unused;
  UOp node = read_expression(graph, options.expression, options.variables, &unused);
  for (const std::string& name : unused)
    fmt::print(stderr, "warning: --var declares `{}`, which the expression does not use\n", name);
  const std::vector<Rule> own = load_proved_rules(options.rule_files);
  const std::vector<const Rule*> disabled = rules_to_disable(options.disabled, own);

  Json::List trace;
  const FiringListener print_firing = [&](const Rule& rule, UOp before, UOp after) {
    const std::string from = write_expression(before);
    const std::string to = write_expression(after);
    fmt::print("{}: {}  =>  {}\n", rule.name(), from, to);
    trace.emplace_back(Json::Object{{"rule", rule.name()}, {"before", from}, {"after", to}});
  };
  Profile profile;
  node = simplified(node, {addresses_of(own), disabled, options.math, options.lower,
                           options.trace ? print_firing : nullptr, options.profile ? &profile : nullptr});

  const std::string result = write_expression(node);
  Json::Object fields = {{"result", result}, {"dtype", name_of(node.dtype())}};
  if (options.trace) fields.emplace_back("trace", std::move(trace));
  if (options.profile) fields.emplace_back("profile", print_profile(profile));
  fmt::print("{}\n", result);
  write_report(options.report, std::move(fields));
  return Status::Ok;
}

}  // namespace tenet::cli
