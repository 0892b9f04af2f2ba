#include "api/cli/fuzz.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "api/cli/backends.h"
#include "api/cli/interrupts.h"
#include "api/cli/progress.h"
#include "api/cli/rule_files.h"
#include "api/cli/shard.h"
#include "front/onnx/export.h"
#include "fuzz/outside/command.h"
#include "fuzz/triage/reproducer.h"
#include "fuzz/triage/triage.h"
#include "ir/evaluator.h"
#include "ir/text_file.h"

namespace tenet::cli {
namespace {

void write_reports(const FuzzResult& result, const FuzzOptions& options) {
  write_report(options.report, json_of(result));
  if (!options.junit.empty()) write_file(options.junit, junit_of(result));
}

std::string described(const fuzz::Failure& failure) {
  return fmt::format("{}\n{}", failure.message,
                     failure.blame.empty()
                         ? ""
                         : fmt::format("  blamed on {}, in a program of {} op{}\n", failure.blame,
                                       failure.ops, failure.ops == 1 ? "" : "s"));
}

std::string progress_of(const fuzz::Campaign& campaign, const fuzz::CampaignReport& report) {
  const int64_t total = campaign.cases / campaign.shard.count;
  return fmt::format("{} programs, {:.0f} a second, {} failed",
                     campaign.cases == INT64_MAX ? fmt::to_string(report.cases)
                                                 : progress_bar(report.cases, std::max(total, report.cases)),
                     static_cast<double>(report.cases) / report.seconds, report.failures.size());
}

/// Several ranks are given one command line, so each needs a name of its own.
std::string for_shard(const std::string& path, fuzz::Shard shard) {
  std::filesystem::path own = path;
  const std::string extension =
      fmt::format(".{}-of-{}{}", shard.index + 1, shard.count, own.extension().string());
  return path.empty() ? path : own.replace_extension(extension).string();
}

Status merge_reports(const FuzzOptions& options) {
  FuzzResult all;
  for (const std::string& path : options.merged) {
    const FuzzResult part = read_fuzz_report(path);
    for (const Json::Object& campaign : part.campaigns) {
      if (std::ranges::count(all.campaigns, campaign) > 0)
        fail("{}: an earlier report has the same campaign and shard", path);
      all.campaigns.push_back(campaign);
    }
    all.report.merge(part.report);
  }
  fmt::print("{}", summary_of(all, options.shows_coverage));
  write_reports(all, options);
  return status_of(all.report);
}

std::optional<fuzz::Failure> replay(const std::string& path, const FuzzOptions& options,
                                    fuzz::Subject& subject, fuzz::ElementCounts& counts) {
  const CompileOptions flags = subject.compile;
  Graph graph;
  fuzz::Case sample = fuzz::read_reproducer(graph, read_program_file(path), subject);
  if (options.given.contains("--backend")) subject.compile.backend = flags.backend;
  if (options.given.contains("--cpu")) subject.compile.cpu = flags.cpu;
  GpuChoice& gpu = subject.compile.gpu;
  // A file's GPU goes with its back end.
  if (options.given.contains("--backend") || flags.gpu.simulate)
    gpu = {.arch = uses_gpu(subject.compile) ? gpu.arch : ""};
  gpu.simulate |= flags.gpu.simulate;
  if (options.given.contains("--device")) gpu.device = flags.gpu.device;
  if (options.given.contains("--arch")) gpu.arch = flags.gpu.arch;
  check_gpu_flags(subject.compile);
  if (options.given.contains("--threads")) subject.compile.threads = flags.threads;
  if (options.given.contains("--math")) sample.math = subject.compile.math = flags.math;
  // What is wrong with the file must not pass for a fault of the compiler.
  evaluate(sample.sink, sample.inputs);
  if (subject.is_outside()) {
    onnx::export_model(sample.sink);
    fuzz::check_names_fit_files(sample.sink, sample.inputs);
  }
  const fuzz::Trials trials(subject);
  const std::optional<fuzz::Fault> fault = trials.run_safely(sample, subject.timeout, &counts);
  if (!fault) return std::nullopt;
  return fuzz::examined({.command = "tenet fuzz --replay " + path}, sample, *fault, trials, false);
}

Status replay_files(const FuzzOptions& options) {
  FuzzResult result;
  for (const std::string& path : options.replayed) {
    fuzz::Campaign campaign = options.campaign;
    fuzz::ElementCounts counts;
    std::optional<fuzz::Failure> failure = replay(path, options, campaign.subject, counts);
    result.report.count_elements(counts);
    fmt::print("{}{}: {}", path, is_simulated(campaign.subject.compile) ? " (simulated)" : "",
               failure                       ? described(*failure)
               : counts.unjudged_results > 0 ? "it could not be judged\n"
                                             : "it passes\n");
    result.campaigns.push_back(identity_of(campaign));
    if (failure) result.report.failures.emplace_back(std::move(*failure)).number = result.report.cases;
    ++result.report.cases;
  }
  write_reports(result, options);
  return status_of(result.report);
}

}  // namespace

Status status_of(const fuzz::CampaignReport& report) {
  return !report.failures.empty()                                ? Status::Wrong
         : report.was_interrupted || report.has_judged_nothing() ? Status::Undecided
                                                                 : Status::Ok;
}

FuzzResult run_and_print(fuzz::Campaign campaign, const FuzzOptions& options) {
  FuzzResult result{{identity_of(campaign)}};
  {
    const DeferredInterrupts interrupts;
    StatusLine line;
    campaign.on_progress = [&](const fuzz::CampaignReport& report) {
      line.show(progress_of(campaign, report));
      return !interrupts.has_come();
    };
    campaign.on_failure = [&](const fuzz::Failure& failure, const fuzz::CampaignReport& report) {
      std::string text = fmt::format("case {}: {}  run it again with: {}\n", failure.number,
                                     described(failure), failure.command);
      if (!options.output_dir.empty() && !failure.reproducer.empty()) {
        const std::string path = std::filesystem::path(options.output_dir) /
                                 fmt::format("seed-{}-case-{}.tenet", campaign.seed, failure.number);
        write_file(path, failure.reproducer);
        text += fmt::format("  the program is in {}\n", path);
      }
      if (std::ranges::count(report.failures, failure.group, &fuzz::Failure::group) == 1) line.print(text);
      // In case the process is killed outright.
      FuzzResult so_far{result.campaigns, report};
      so_far.report.was_interrupted = true;
      write_reports(so_far, options);
    };
    result.report = fuzz::run_campaign(campaign);
  }
  fmt::print("{}", summary_of(result, options.shows_coverage));
  std::fflush(stdout);
  write_reports(result, options);
  return result;
}

Status fuzz_backend(const FuzzOptions& given) {
  FuzzOptions options = given;
  if (!options.merged.empty()) return merge_reports(options);
  fuzz::Campaign& campaign = options.campaign;
  if (!(campaign.subject.timeout > 0)) fail("--timeout needs a positive number of seconds");
  campaign.subject.compile.disabled_rules = rules_to_disable(options.disabled);
  if (!options.replayed.empty()) return replay_files(options);
  check_gpu_flags(campaign.subject.compile);

  if (options.seconds) {
    if (!std::isfinite(*options.seconds) || *options.seconds < 0) fail("--seconds needs a time of 0 or more");
    campaign.seconds = *options.seconds;
    campaign.cases = INT64_MAX;
  }
  campaign.cases = options.only_case ? 1 : options.cases.value_or(campaign.cases);
  campaign.first_case = options.only_case.value_or(0);
  if (!options.shard.empty()) {
    campaign.shard = parse_shard(options.shard);
  } else if (const std::optional<fuzz::Shard> shard =
                 options.only_case ? std::nullopt : shard_from_launcher()) {
    campaign.shard = *shard;
    options.report = for_shard(options.report, *shard);
    options.junit = for_shard(options.junit, *shard);
  }
  return status_of(run_and_print(campaign, options).report);
}

}  // namespace tenet::cli
