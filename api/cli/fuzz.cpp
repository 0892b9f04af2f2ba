#include "api/cli/fuzz.h"

#include <cmath>
#include <filesystem>

#include "api/cli/rule_files.h"
#include "ir/source.h"

namespace tenet::cli {

CampaignSummary run_and_print(fuzz::Campaign campaign, const std::string& output_dir) {
  campaign.on_failure = [&](const fuzz::Failure& failure) {
    fmt::print("case {}: {}\n  run it again with: {}\n", failure.number, failure.message,
               fuzz::command_for(campaign, failure.number));
    if (!output_dir.empty()) {
      const std::string name = fmt::format("seed-{}-case-{}.tenet", campaign.seed, failure.number);
      const std::string path = std::filesystem::path(output_dir) / name;
      write_file(path, failure.reproducer);
      fmt::print("  the program is in {}\n", path);
    }
    std::fflush(stdout);
  };
  const fuzz::CampaignReport report = fuzz::run_campaign(campaign);
  fmt::print(
      "{}, {} math, seed {}: {} of {} programs failed, in {:.1f} s (median {} ops, {:.0f}% with "
      "reductions)\n",
      campaign.compile.backend, name_of(campaign.compile.math), campaign.seed, report.failures.size(),
      report.cases, report.seconds, report.median_ops, 100 * report.share_with_reductions);
  std::fflush(stdout);

  Json::List failures;
  for (const fuzz::Failure& failure : report.failures) {
    failures.emplace_back(Json::Object{
        {"case", failure.number}, {"message", failure.message}, {"reproducer", failure.reproducer}});
  }
  return {report.failures.empty() ? Status::Ok : Status::Wrong,
          {{"backend", campaign.compile.backend},
           {"math", name_of(campaign.compile.math)},
           {"seed", campaign.seed},
           {"cases", report.cases},
           {"seconds", report.seconds},
           {"median_ops", report.median_ops},
           {"share_with_reductions", report.share_with_reductions},
           {"failures", std::move(failures)}}};
}

Status fuzz_backend(const FuzzOptions& options) {
  fuzz::Campaign campaign = options.campaign;
  campaign.compile.disabled_rules = rules_to_disable(options.disabled);
  if (options.seconds) {
    if (!std::isfinite(*options.seconds) || *options.seconds < 0) fail("--seconds needs a time of 0 or more");
    campaign.seconds = *options.seconds;
    campaign.cases = INT64_MAX;
  }
  campaign.cases = options.only_case ? 1 : options.cases.value_or(campaign.cases);
  campaign.first_case = options.only_case.value_or(0);
  CampaignSummary summary = run_and_print(campaign, options.output_dir);
  write_report(options.report, std::move(summary.fields));
  return summary.status;
}

}  // namespace tenet::cli
