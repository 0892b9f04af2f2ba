#include "api/cli/commands/fuzz.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "api/cli/interrupts.h"
#include "api/cli/model.h"
#include "api/cli/progress.h"
#include "api/cli/shard.h"

namespace tenet::cli {
namespace {

void write_reports(const FuzzResult& result, const FuzzFlags& flags) {
  write_report(flags.report, json_of(result));
  if (!flags.junit.empty()) write_file(flags.junit, junit_of(result));
}

std::string described(const Failure& failure) {
  return fmt::format("{}\n{}", failure.message,
                     failure.blame.empty()
                         ? ""
                         : fmt::format("  blamed on {}, in a program of {} op{}\n", failure.blame,
                                       failure.ops, failure.ops == 1 ? "" : "s"));
}

std::string progress_of(const FuzzOptions& campaign, const FuzzReport& report) {
  const int64_t total = campaign.cases / campaign.shard.count;
  return fmt::format("{} programs, {:.0f} a second, {} failed",
                     campaign.cases == INT64_MAX ? fmt::to_string(report.cases)
                                                 : progress_bar(report.cases, std::max(total, report.cases)),
                     static_cast<double>(report.cases) / report.seconds, report.failures.size());
}

/// Several ranks are given one command line, so each needs a name of its own.
std::string for_shard(const std::string& path, Shard shard) {
  std::filesystem::path own = path;
  const std::string extension =
      fmt::format(".{}-of-{}{}", shard.index + 1, shard.count, own.extension().string());
  return path.empty() ? path : own.replace_extension(extension).string();
}

Status merge_reports(const FuzzFlags& flags) {
  FuzzResult all;
  for (const std::string& path : flags.merged) {
    const FuzzResult part = read_fuzz_report(path);
    for (const Json& campaign : part.campaigns) {
      if (std::ranges::count(all.campaigns, campaign) > 0)
        fail("{}: an earlier report has the same campaign and shard", path);
      all.campaigns.push_back(campaign);
    }
    all.report.merge(part.report);
  }
  fmt::print("{}", summary_of(all, flags.shows_coverage));
  write_reports(all, flags);
  return status_of(all.report);
}

/// The flags that were given take the place of what a reproducer records.
void override_recorded(Options& subject, const FuzzFlags& flags) {
  const Options& asked = flags.campaign.subject;
  if (flags.given.contains("--backend")) subject.backend = asked.backend;
  if (flags.given.contains("--cpu")) subject.cpu = asked.cpu;
  // A file's GPU goes with its back end.
  if (flags.given.contains("--backend") || asked.simulate) {
    subject.gpu = 0;
    subject.simulate = asked.simulate;
    if (!uses_gpu(subject)) subject.arch.clear();
  }
  if (flags.given.contains("--device")) subject.gpu = asked.gpu;
  if (flags.given.contains("--arch")) subject.arch = asked.arch;
  check_gpu_flags(subject);
  if (flags.given.contains("--threads")) subject.threads = asked.threads;
  if (flags.given.contains("--math")) subject.math = asked.math;
}

Status replay_files(const FuzzFlags& flags) {
  FuzzResult result;
  for (const std::string& path : flags.replayed) {
    bool is_on_simulator = false;
    FuzzReport one = replay(path, flags.campaign, [&](FuzzOptions& recorded) {
      override_recorded(recorded.subject, flags);
      is_on_simulator = is_simulated(recorded.subject);
      result.campaigns.push_back(identity_of(recorded));
    });
    fmt::print("{}{}: {}", path, is_on_simulator ? " (simulated)" : "",
               !one.failures.empty() ? described(one.failures[0])
               : one.unjudged > 0    ? "it could not be judged\n"
                                     : "it passes\n");
    for (Failure& failure : one.failures) failure.number = result.report.cases;
    result.report.merge(one);
  }
  write_reports(result, flags);
  return status_of(result.report);
}

}  // namespace

FuzzResult run_and_print(const FuzzFlags& flags) {
  FuzzOptions campaign = flags.campaign;
  FuzzResult result;
  result.campaigns.push_back(identity_of(campaign));
  {
    const DeferredInterrupts interrupts;
    StatusLine line;
    campaign.on_progress = [&](const FuzzReport& report) {
      line.show(progress_of(campaign, report));
      return !interrupts.has_come();
    };
    campaign.on_failure = [&](const Failure& failure, const FuzzReport& report) {
      std::string text = fmt::format("case {}: {}  run it again with: {}\n", failure.number,
                                     described(failure), failure.command);
      if (!flags.output_dir.empty() && !failure.reproducer.empty()) {
        const std::string path = std::filesystem::path(flags.output_dir) /
                                 fmt::format("seed-{}-case-{}.tenet", campaign.seed, failure.number);
        write_file(path, failure.reproducer);
        text += fmt::format("  the program is in {}\n", path);
        const auto folder = std::filesystem::path(path).replace_extension();
        for (const auto& [name, bytes] : failure.bug_report) write_file(folder / name, bytes);
        if (!failure.bug_report.empty())
          text += fmt::format("  a report that needs no Tenet is in {}\n", folder.string());
      }
      if (std::ranges::count(report.failures, failure.group, &Failure::group) == 1) line.print(text);
      // In case the process is killed outright.
      FuzzResult so_far{result.campaigns, report};
      so_far.report.was_interrupted = true;
      write_reports(so_far, flags);
    };
    result.report = fuzz(campaign);
  }
  fmt::print("{}", summary_of(result, flags.shows_coverage));
  std::fflush(stdout);
  write_reports(result, flags);
  return result;
}

Status run_fuzzer(const FuzzFlags& given) {
  FuzzFlags flags = given;
  FuzzOptions& campaign = flags.campaign;
  if (!std::isfinite(campaign.seconds.value_or(0))) fail("--seconds needs a time of 0 or more");
  campaign.cases =
      campaign.only_case ? 1 : flags.cases.value_or(campaign.seconds ? INT64_MAX : campaign.cases);
  if (flags.tests_rules) return run_rule_fuzzer(flags);
  if (!flags.merged.empty()) return merge_reports(flags);
  if (!flags.replayed.empty()) return replay_files(flags);
  check_gpu_flags(campaign.subject);
  if (!flags.known_failures.empty()) campaign.known_failures = read_known_failures(flags.known_failures);
  if (!flags.shard.empty()) {
    campaign.shard = parse_shard(flags.shard);
  } else if (const std::optional<Shard> shard = campaign.only_case ? std::nullopt : shard_from_launcher()) {
    campaign.shard = *shard;
    flags.report = for_shard(flags.report, *shard);
    flags.junit = for_shard(flags.junit, *shard);
  }
  return status_of(run_and_print(flags).report);
}

}  // namespace tenet::cli
