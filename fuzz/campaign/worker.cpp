#include "fuzz/campaign/worker.h"

#include "fuzz/campaign/coverage.h"
#include "fuzz/triage/triage.h"
#include "ir/core/traverse.h"

namespace tenet {
std::string_view compiler_fingerprint();
}

namespace tenet::fuzz {
namespace {

Outcome outcome_of(Job job, const Campaign& campaign, const Trials& trials) {
  Graph graph;
  const Case sample = campaign.subject.case_at(graph, campaign.seed, job.failure.number);
  job.failure.command = command_for(campaign, job.failure.number);
  Outcome outcome{.kind = Outcome::Kind::Failed, .ops = op_count(sample.sink)};
  if (job.examines) {
    const Fault fault{job.failure.kind, job.failure.message};
    outcome.failure = examined(job.failure, sample, fault, trials, campaign.shrinks);
    return outcome;
  }

  outcome.reduces = !find_all(sample.sink, is_scheduled(sample.sink) ? Op::Fold : Op::Reduce).empty();
  GoalRecorder recorder;
  try {
    const std::optional<Fault> fault = trials.run(sample, &recorder, &outcome.elements);
    if (fault) outcome.failure = unexamined(job.failure, sample, *fault, campaign.subject);
    if (!fault) outcome.kind = Outcome::Kind::Passed;
  } catch (const Declined&) {
    outcome.kind = Outcome::Kind::Declined;
    return outcome;
  }
  for (const std::set<size_t>& goals : {op_goals_of(sample.sink), recorder.reached()})
    outcome.reached.insert(outcome.reached.end(), goals.begin(), goals.end());
  return outcome;
}

/// The campaign must outlive it.
Child::Service worker_service(const Campaign& campaign) {
  return [&campaign, trials = Trials(campaign.subject)](const std::string& request) {
    try {
      return encoded(outcome_of(decoded<Job>(request), campaign, trials));
    } catch (const MissingError& error) {
      return encoded(Outcome{.kind = Outcome::Kind::Missing, .failure = {.message = error.what()}});
    } catch (const std::exception& error) {
      return encoded(Outcome{.kind = Outcome::Kind::Broken, .failure = {.message = error.what()}});
    }
  };
}

/// What a worker that is not a copy of its parent must be told.
auto settings_of(auto& campaign) {
  auto& subject = campaign.subject;
  auto& options = subject.compile;
  return std::tie(campaign.seed, campaign.shrinks, subject.timeout, subject.devices, subject.gradients,
                  options.backend, options.math, options.threads, options.cache_directory, options.gpu.device,
                  options.gpu.simulate, options.allreduce);
}

}  // namespace

void start_worker(std::optional<Child>& child, const Campaign& campaign) {
  if (campaign.worker_program.empty()) {
    child.emplace([&] { return worker_service(campaign); });
    return;
  }
  Encoder settings;
  settings.add(compiler_fingerprint());
  std::apply([&](const auto&... values) { settings.add_all(values...); }, settings_of(campaign));
  child.emplace(std::vector{campaign.worker_program, std::string(kWorkerArgument)}, settings.bytes());
}

void serve_as_worker() {
  Campaign campaign;
  serve_parent([&](const std::string& bytes) -> Child::Service {
    Decoder settings(bytes);
    std::string fingerprint;
    settings.read(fingerprint);
    if (fingerprint != compiler_fingerprint()) {
      return [](const std::string& /*request*/) {
        return encoded(
            Outcome{.kind = Outcome::Kind::Missing,
                    .failure = {.message = "the `tenet` command beside the library is of another build"}});
      };
    }
    std::apply([&](auto&... values) { (settings.read(values), ...); }, settings_of(campaign));
    return worker_service(campaign);
  });
}

}  // namespace tenet::fuzz
