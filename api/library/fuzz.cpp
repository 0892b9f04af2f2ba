#include <cmath>
#include <future>

#include "api/library/backends.h"
#include "backends/process.h"
#include "backends/shared_object.h"
#include "backends/stopwatch.h"
#include "fuzz/campaign.h"
#include "fuzz/triage/triage.h"

namespace tenet::api {
namespace {

namespace fuzzer = tenet::fuzz;

void check_limits(const FuzzOptions& options) {
  if (options.cases < 1 || options.most_failures < 1)
    refuse("a campaign needs at least one case, and one failure to stop at");
}

/// The host may have started the GPU's driver, which none of its forks could then use.
void keep_workers_apart(fuzzer::Campaign& campaign) {
  campaign.worker_program = find_program(own_library("../bin/tenet")).value_or("");
  try {
    campaign.subject.target();
  } catch (const tenet::MissingError&) {
    target_of(campaign.subject.compile);  // this asks the driver here, and the answer is kept
  }
}

Failure reported(const fuzzer::Failure& failure) {
  return {failure.number, failure.message, failure.reproducer};
}

}  // namespace

FuzzReport fuzz(const FuzzOptions& options) {
  const LibraryCall call;
  check_limits(options);
  if (options.devices < 1 || options.devices > kMaxDevices)
    refuse("a campaign takes from 1 to {} devices", kMaxDevices);
  if (options.subject.cluster) refuse("a campaign runs in one process, so it takes no Cluster");
  if (options.gradients && options.devices > 1)
    refuse("a campaign is on gradients or on devices, and not on both");
  fuzzer::Campaign campaign{
      .seed = options.seed, .cases = options.cases, .most_failures = options.most_failures};
  campaign.seconds = options.seconds.value_or(campaign.seconds);
  campaign.subject = {.compile = inner(options.subject),
                      .compiler = compiler_for(options.subject),
                      .devices = options.devices,
                      .gradients = options.gradients};
  campaign.on_progress = [&](const fuzzer::CampaignReport& /*report*/) {
    return !options.stop.stop_requested();
  };
  const fuzzer::CampaignReport found = for_caller([&] {
    if (uses_gpu(campaign.subject.compile)) keep_workers_apart(campaign);
    const ForkAllowed fork_allowed;
    // A forked child reuses the stacks of other threads, so the campaign is copied to the heap.
    return std::async(std::launch::async, fuzzer::run_campaign, campaign).get();
  });
  throw_if_stopped(options.stop);
  FuzzReport report{found.cases, found.declined, found.seconds, {}, found.unjudged, found.unjudged_elements};
  for (const fuzzer::Failure& failure : found.failures) report.failures.push_back(reported(failure));
  return report;
}

FuzzReport fuzz_onnx(const Backend& backend, const FuzzOptions& options) {
  const LibraryCall call;
  check_limits(options);
  // Once it is to stop, each trial of a shrink is declined at once.
  const auto compiler = [&](UOp sink, const CompileOptions& /*options*/) {
    if (options.stop.stop_requested()) throw fuzzer::Declined("stopped");
    return load_outside(sink, backend);
  };
  const fuzzer::Subject subject{.compiler = compiler, .is_foreign = true};
  const fuzzer::Trials trials(subject);
  FuzzReport report{};
  Stopwatch watch;
  const auto try_case = [&](int64_t number) {
    Graph graph;
    const fuzzer::Case sample = subject.case_at(graph, options.seed, number);
    try {
      fuzzer::ElementCounts counts;
      if (const std::optional<fuzzer::Fault> fault = trials.run(sample, nullptr, &counts))
        report.failures.push_back(
            reported(fuzzer::examined({.number = number}, sample, *fault, trials, true)));
      report.unjudged += counts.unjudged_results > 0 ? 1 : 0;
      report.unjudged_elements += counts.unjudged;
    } catch (const fuzzer::Declined&) {
      ++report.declined;
    }
  };
  do {
    for_caller([&] { try_case(report.cases++); });
    throw_if_stopped(options.stop);
    report.seconds += watch.lap();
  } while (report.cases < options.cases && report.failures.size() < options.most_failures &&
           report.seconds < options.seconds.value_or(HUGE_VAL));
  return report;
}

}  // namespace tenet::api
