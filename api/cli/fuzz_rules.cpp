#include "api/cli/fuzz_rules.h"

#include <fmt/ranges.h>

#include <cmath>
#include <filesystem>

#include "api/cli/interrupts.h"
#include "api/cli/progress.h"
#include "api/cli/rule_files.h"
#include "fuzz/rules/rule_campaign.h"
#include "ir/source.h"

namespace tenet::cli {
namespace {

constexpr std::array kRuleVerdicts = {Verdict::Proved, Verdict::Bounded, Verdict::Unknown, Verdict::Vacuous,
                                      Verdict::Refuted};

fuzz::RuleCampaign rule_campaign_for(const FuzzOptions& options) {
  fuzz::RuleCampaign campaign{.seed = options.campaign.seed,
                              .most_failures = options.campaign.most_failures,
                              .jobs = options.campaign.jobs,
                              .timeout = options.campaign.subject.timeout};
  if (!(campaign.timeout > 0)) fail("--timeout needs a positive number of seconds");
  if (options.seconds) {
    if (!std::isfinite(*options.seconds) || *options.seconds < 0) fail("--seconds needs a time of 0 or more");
    campaign.seconds = *options.seconds;
    campaign.cases = INT64_MAX;
  }
  campaign.cases = options.only_case ? fuzz::kRulesPerGroup : options.cases.value_or(campaign.cases);
  campaign.first_case = options.only_case.value_or(0) / fuzz::kRulesPerGroup * fuzz::kRulesPerGroup;
  return campaign;
}

/// Without the `table` line.
std::string rule_lines(const fuzz::RuleFailure& failure) {
  return failure.rules.substr(failure.rules.find('\n') + 1);
}

/// Writes the failure's files, if a folder was named.
std::string reported(const fuzz::RuleFailure& failure, const fuzz::RuleCampaign& campaign,
                     const std::string& folder) {
  std::string text = fmt::format("rule {}: {}: {}\n{}  run it again with: {}\n", failure.number, failure.kind,
                                 failure.message, rule_lines(failure), command_for(campaign, failure.number));
  for (const auto& [ending, contents] :
       {std::pair("rules", failure.rules), std::pair("tenet", failure.program)}) {
    if (folder.empty() || contents.empty()) continue;
    const std::string path = std::filesystem::path(folder) /
                             fmt::format("seed-{}-rule-{}.{}", campaign.seed, failure.number, ending);
    write_file(path, contents);
    text += fmt::format("  wrote {}\n", path);
  }
  return text;
}

std::string rule_summary(const fuzz::RuleReport& report) {
  std::vector<std::string> counts;
  counts.reserve(kRuleVerdicts.size());
  for (const Verdict verdict : kRuleVerdicts)
    counts.push_back(fmt::format("{} {}", report.count_of(verdict), verdict));
  return fmt::format(
      "{} of {} rules failed, in {:.1f} s{}\n{}\n{} of the proved and bounded rules fired, and {} were "
      "judged\n"
      "{} firings, of which {} could not be judged\n",
      report.failures.size(), report.cases, report.seconds, report.was_interrupted ? " (interrupted)" : "",
      fmt::join(counts, ", "), report.fired, report.judged, report.firings, report.unjudged_firings);
}

/// `campaign` is null for a replay.
Json::Object rule_report_fields(const fuzz::RuleReport& report, const fuzz::RuleCampaign* campaign) {
  Json::Object verdicts;
  for (const Verdict verdict : kRuleVerdicts)
    verdicts.emplace_back(name_of(verdict), report.count_of(verdict));
  const auto failure_fields = [&](const fuzz::RuleFailure& failure) {
    return Json::Object{{"case", failure.number},
                        {"kind", format_as(failure.kind)},
                        {"message", failure.message},
                        {"rules", unless_empty(failure.rules)},
                        {"program", unless_empty(failure.program)},
                        {"command", campaign != nullptr ? command_for(*campaign, failure.number) : Json()}};
  };
  return {{"seed", campaign != nullptr ? campaign->seed : Json()},
          {"cases", report.cases},
          {"seconds", report.seconds},
          {"interrupted", report.was_interrupted},
          {"verdicts", verdicts},
          {"fired", report.fired},
          {"judged", report.judged},
          {"firings", report.firings},
          {"unjudged_firings", report.unjudged_firings},
          {"failures", list_of(report.failures, failure_fields)}};
}

Status replay_rules(const FuzzOptions& options) {
  fuzz::RuleReport report;
  for (const std::string& path : options.replayed) {
    const fuzz::RuleReport part = fuzz::try_rule_file(read_rules({&path, 1}));
    for (const fuzz::RuleFailure& failure : part.failures)
      fmt::print("{}: {}: {}\n{}{}\n", path, failure.kind, failure.message, rule_lines(failure),
                 failure.program);
    report.merge(part);
  }
  fmt::print("{}", rule_summary(report));
  write_report(options.report, rule_report_fields(report, nullptr));
  if (!report.failures.empty()) return Status::Wrong;
  const int64_t settled =
      report.judged + report.count_of(Verdict::Refuted) + report.count_of(Verdict::Vacuous);
  return settled < report.cases ? Status::Undecided : Status::Ok;
}

}  // namespace

Status fuzz_rules(const FuzzOptions& options) {
  if (!options.replayed.empty()) return replay_rules(options);
  fuzz::RuleCampaign campaign = rule_campaign_for(options);
  fuzz::RuleReport report;
  {
    const DeferredInterrupts interrupts;
    StatusLine line;
    campaign.on_progress = [&](const fuzz::RuleReport& so_far) {
      line.show(fmt::format("{} rules, {:.0f} a second, {} failed", so_far.cases,
                            static_cast<double>(so_far.cases) / so_far.seconds, so_far.failures.size()));
      return !interrupts.has_come();
    };
    campaign.on_failure = [&](const fuzz::RuleFailure& failure) {
      line.print(reported(failure, campaign, options.output_dir));
    };
    report = fuzz::run_campaign(campaign);
  }
  fmt::print("{}", rule_summary(report));
  write_report(options.report, rule_report_fields(report, &campaign));
  if (!report.failures.empty()) return Status::Wrong;
  return report.was_interrupted || report.judged == 0 ? Status::Undecided : Status::Ok;
}

}  // namespace tenet::cli
