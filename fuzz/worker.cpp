#include "fuzz/worker.h"

#include "fuzz/coverage.h"
#include "fuzz/triage/triage.h"
#include "ir/traverse.h"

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
    const std::optional<Fault> fault = trials.run(sample, &recorder);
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

}  // namespace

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

}  // namespace tenet::fuzz
