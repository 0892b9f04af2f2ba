#include "fuzz/campaign/worker.h"

#include <absl/strings/str_replace.h>
#include <unistd.h>

#include "fuzz/campaign/coverage.h"
#include "fuzz/models/model_case.h"
#include "fuzz/triage/triage.h"
#include "ir/core/traverse.h"
#include "ir/named/inlining.h"

namespace tenet {
std::string_view compiler_fingerprint();
}

namespace tenet::fuzz {
namespace {

/// The settings of the campaign follow it.
constexpr std::string_view kWorkerFlag = "--fuzz-worker=";

Outcome outcome_of(Job job, const Campaign& campaign, const Trials& trials) {
  Graph graph;
  const Case sample = campaign.subject.case_at(graph, campaign.seed, job.failure.number);
  job.failure.command = command_for(campaign, job.failure.number);
  Outcome outcome{.kind = Outcome::Kind::Failed,
                  .ops = sample.model ? std::ssize(sample.model->nodes) : op_count(sample.sink)};
  if (job.examines) {
    const Fault fault{job.failure.kind, job.failure.message};
    outcome.failure = examined(job.failure, sample, fault, trials, campaign.shrinks);
    return outcome;
  }

  outcome.reduces = std::ranges::any_of(toposort(sample.sink), [](UOp node) {
    return node.op() == Op::Fold || node.op() == Op::Reduce ||
           (node.op() == Op::Named && named_op_of(node).reduces());
  });
  if (sample.model) outcome.operators = operators_in(*sample.model);
  GoalRecorder recorder;
  try {
    const std::optional<Fault> fault = trials.run(sample, &recorder, &outcome.elements);
    if (fault) outcome.failure = unexamined(job.failure, sample, *fault, campaign.subject);
    if (!fault) outcome.kind = Outcome::Kind::Passed;
  } catch (const Declined&) {
    outcome.kind = Outcome::Kind::Declined;
    outcome.operators.clear();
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
  return std::tie(campaign.seed, campaign.shrinks, subject.command, subject.timeout, subject.devices,
                  subject.gradients, options.backend, options.math, options.threads, options.cache_directory,
                  options.gpu.device, options.gpu.simulate, options.allreduce, subject.takes_models,
                  subject.needs_control_flow, subject.filter);
}

}  // namespace

void start_worker(std::optional<Child>& child, const Campaign& campaign) {
  if (campaign.worker_program.empty()) {
    child.emplace([&] { return worker_service(campaign); });
    return;
  }
  // Unlike a copy of this process, a new one can start a GPU's driver whatever this one has done.
  const auto encode = [](const auto&... values) { return encoded(compiler_fingerprint(), values...); };
  child.emplace(fmt::format("exec {} {}{} >/dev/null", quoted_for_shell(campaign.worker_program), kWorkerFlag,
                            std::apply(encode, settings_of(campaign))));
}

bool serves_as_worker(std::string_view argument) {
  if (!argument.starts_with(kWorkerFlag)) return false;
  const std::string_view settings = argument.substr(kWorkerFlag.size());
  if (auto fingerprint = decoded<std::string>(settings); fingerprint == compiler_fingerprint()) {
    Campaign campaign;
    std::apply([&](auto&... values) { decode(settings, fingerprint, values...); }, settings_of(campaign));
    serve(STDIN_FILENO, worker_service(campaign));
  } else {
    const Outcome refusal{
        .kind = Outcome::Kind::Missing,
        .failure = {.message = "the `tenet` command beside the library is of another build"}};
    serve(STDIN_FILENO, [&](const std::string& /*request*/) { return encoded(refusal); });
  }
  return true;
}

std::string quoted_for_shell(const std::string& text) {
  return "'" + absl::StrReplaceAll(text, {{"'", R"('\'')"}}) + "'";
}

}  // namespace tenet::fuzz
