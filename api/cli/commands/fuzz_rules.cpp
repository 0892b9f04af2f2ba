#include <fmt/ranges.h>

#include <filesystem>

#include "api/cli/commands/fuzz.h"
#include "api/cli/interrupts.h"
#include "api/cli/progress.h"

namespace tenet::cli {
namespace {

/// Without the `table` line.
std::string rule_lines(const RuleFailure& failure) {
  return failure.rules.substr(failure.rules.find('\n') + 1);
}

/// Writes the failure's files, if a folder was named.
std::string reported(const RuleFailure& failure, const FuzzFlags& flags) {
  std::string text =
      fmt::format("rule {}: {}: {}\n{}  run it again with: {}\n", failure.number, to_string(failure.kind),
                  failure.message, rule_lines(failure), failure.command);
  for (const auto& [ending, contents] :
       {std::pair("rules", failure.rules), std::pair("tenet", failure.program)}) {
    if (flags.output_dir.empty() || contents.empty()) continue;
    const std::string path = std::filesystem::path(flags.output_dir) /
                             fmt::format("seed-{}-rule-{}.{}", flags.campaign.seed, failure.number, ending);
    write_file(path, contents);
    text += fmt::format("  wrote {}\n", path);
  }
  return text;
}

std::string rule_summary(const RuleFuzzReport& report) {
  std::vector<std::string> counts;
  counts.reserve(report.verdicts.size());
  for (const auto& [verdict, count] : report.verdicts)
    counts.push_back(fmt::format("{} {}", count, to_string(verdict)));
  return fmt::format(
      "{} of {} rules failed, in {:.1f} s{}\n{}\n{} of the proved and bounded rules fired, and {} were "
      "judged\n"
      "{} firings, of which {} could not be judged\n",
      report.failures.size(), report.cases, report.seconds, report.was_interrupted ? " (interrupted)" : "",
      fmt::join(counts, ", "), report.fired, report.judged, report.firings, report.unjudged_firings);
}

Json rule_report_fields(const RuleFuzzReport& report, const Json& seed) {
  Json verdicts;
  for (const auto& [verdict, count] : report.verdicts) verdicts[to_string(verdict)] = count;
  const auto failure_fields = [](const RuleFailure& failure) {
    return Json{{"case", failure.number},
                {"kind", to_string(failure.kind)},
                {"message", failure.message},
                {"rules", unless_empty(failure.rules)},
                {"program", unless_empty(failure.program)},
                {"command", unless_empty(failure.command)}};
  };
  return {{"seed", seed},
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

Status replay_rule_files(const FuzzFlags& flags) {
  const RuleFuzzReport report =
      replay_rules(flags.replayed, [](const std::string& path, const RuleFailure& failure) {
        fmt::print("{}: {}: {}\n{}{}\n", path, to_string(failure.kind), failure.message, rule_lines(failure),
                   failure.program);
      });
  fmt::print("{}", rule_summary(report));
  write_report(flags.report, rule_report_fields(report, Json()));
  if (!report.failures.empty()) return Status::Wrong;
  const int64_t settled =
      report.judged + report.verdicts.at(Verdict::Refuted) + report.verdicts.at(Verdict::Vacuous);
  return settled < report.cases ? Status::Undecided : Status::Ok;
}

RuleFuzzReport run_rule_campaign(const FuzzFlags& flags) {
  const DeferredInterrupts interrupts;
  StatusLine line;
  const auto on_progress = [&](const RuleFuzzReport& so_far) {
    line.show(fmt::format("{} rules, {:.0f} a second, {} failed", so_far.cases,
                          static_cast<double>(so_far.cases) / so_far.seconds, so_far.failures.size()));
    return !interrupts.has_come();
  };
  const auto on_failure = [&](const RuleFailure& failure) { line.print(reported(failure, flags)); };
  return fuzz_rules(flags.campaign, on_failure, on_progress);
}

}  // namespace

Status run_rule_fuzzer(const FuzzFlags& flags) {
  if (!flags.replayed.empty()) return replay_rule_files(flags);
  const RuleFuzzReport report = run_rule_campaign(flags);
  fmt::print("{}", rule_summary(report));
  write_report(flags.report, rule_report_fields(report, flags.campaign.seed));
  if (!report.failures.empty()) return Status::Wrong;
  return report.was_interrupted || report.judged == 0 ? Status::Undecided : Status::Ok;
}

}  // namespace tenet::cli
