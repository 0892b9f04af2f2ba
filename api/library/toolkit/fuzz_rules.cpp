#include "api/library/toolkit/campaign.h"
#include "api/library/toolkit/rules.h"
#include "fuzz/rules/rule_campaign.h"

namespace tenet::api {
namespace {

RuleFailure reported(const tenet::fuzz::RuleFailure& found) {
  return {found.number, static_cast<FailureKind>(found.kind), found.message, found.rules, found.program,
          found.command};
}

RuleFuzzReport reported(const tenet::fuzz::RuleReport& found) {
  RuleFuzzReport report{found.cases,
                        {},
                        found.fired,
                        found.judged,
                        found.firings,
                        found.unjudged_firings,
                        {},
                        found.seconds,
                        found.was_interrupted};
  for (size_t i = 0; i < found.verdicts.size(); ++i)
    report.verdicts[static_cast<Verdict>(i)] = found.verdicts[i];
  for (const auto& failure : found.failures) report.failures.push_back(reported(failure));
  return report;
}

}  // namespace

RuleFuzzReport fuzz_rules(const FuzzOptions& options,
                          const std::function<void(const RuleFailure&)>& on_failure,
                          const std::function<bool(const RuleFuzzReport&)>& on_progress) {
  constexpr int64_t kGroup = tenet::fuzz::kRulesPerGroup;
  check_campaign(options);
  tenet::fuzz::RuleCampaign campaign{.seed = options.seed,
                                     .first_case = options.only_case.value_or(0) / kGroup * kGroup,
                                     .cases = options.only_case ? kGroup : options.cases,
                                     .most_failures = options.most_failures,
                                     .jobs = options.jobs,
                                     .timeout = options.timeout,
                                     .named_ops = options.named_ops};
  campaign.seconds = options.seconds.value_or(campaign.seconds);
  campaign.on_failure = [&](const auto& failure) { tell(on_failure, reported(failure)); };
  campaign.on_progress = [&](const auto& so_far) { return !on_progress || on_progress(reported(so_far)); };
  return for_caller([&] { return reported(run_apart(campaign)); });
}

RuleFuzzReport replay_rules(
    const std::vector<std::string>& paths,
    const std::function<void(const std::string& path, const RuleFailure&)>& on_failure) {
  return with_solver([&] {
    tenet::fuzz::RuleReport all;
    for (const std::string& path : paths) {
      const tenet::fuzz::RuleReport part = tenet::fuzz::try_rule_file(read_rules({&path, 1}));
      for (const auto& failure : part.failures) tell(on_failure, path, reported(failure));
      all.merge(part);
    }
    return reported(all);
  });
}

}  // namespace tenet::api
