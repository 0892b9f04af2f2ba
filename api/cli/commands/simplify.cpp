#include "api/cli/commands.h"
#include "api/cli/reports/json.h"

namespace tenet::cli {
namespace {

/// Prints the costs, and gives them for the report.
Json::array_t print_profile(std::span<const RuleProfile> profile) {
  Json::array_t entries;
  fmt::print("{:>8}  {:>7}  {:>9}  rule\n", "attempts", "firings", "time (us)");
  for (const auto& [rule, attempts, firings, seconds] : profile) {
    fmt::print("{:>8}  {:>7}  {:>9.1f}  {}\n", attempts, firings, seconds * 1e6, rule);
    entries.push_back({{"rule", rule}, {"attempts", attempts}, {"firings", firings}, {"seconds", seconds}});
  }
  return entries;
}

}  // namespace

Status simplify_expression(const SimplifyFlags& flags) {
  SimplifyOptions options = flags.simplify;
  if (!flags.rule_files.empty()) options.rules = Rules::load_all(flags.rule_files);
  options.on_unused = [](const std::string& name) {
    fmt::print(stderr, "warning: --var declares `{}`, which the expression does not use\n", name);
  };
  Json::array_t trace;
  options.on_step = [&](const Rewrite& step) {
    fmt::print("{}: {}  =>  {}\n", step.rule, step.before, step.after);
    trace.push_back({{"rule", step.rule}, {"before", step.before}, {"after", step.after}});
  };
  const Simplified found = simplify(flags.expression, options);

  Json fields = {{"result", found.result}, {"dtype", found.type}};
  if (options.trace) fields["trace"] = trace;
  if (options.profile) fields["profile"] = print_profile(found.profile);
  fmt::print("{}\n", found.result);
  write_report(flags.report, fields);
  return Status::Ok;
}

}  // namespace tenet::cli
