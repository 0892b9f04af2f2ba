#include "fuzz/campaign/campaign.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "backends/driver/backend.h"
#include "backends/runtime/chips.h"
#include "backends/runtime/host.h"
#include "fuzz/campaign/coverage.h"
#include "fuzz/campaign/plan.h"
#include "fuzz/campaign/worker.h"
#include "fuzz/models/model_generator.h"
#include "passes/devices/allreduce.h"

namespace tenet::fuzz {
namespace {

/// An outside command's own limits come first. This one only stops a worker that is itself stuck.
constexpr double kSecondsToStartACommand = 300;
/// Each trial of an examination has a limit of its own too.
constexpr double kTimeoutsPerExamination = 100;

/// Campaigns on gradients and on devices leave the rewriter and the loop actions to the others.
bool is_within_reach(const Goal& goal, const Subject& subject, const Target& target) {
  if (subject.takes_models || subject.needs_control_flow) return false;
  if (goal.kind == Goal::Kind::Op && goal.op >= Op::Scan && goal.op <= Op::Let)
    return !subject.is_outside() && !subject.gradients && subject.devices == 1;
  if (subject.is_outside()) return goal.kind == Goal::Kind::Op;
  if (subject.gradients) return goal.name.starts_with("gradient.") || is_float(goal.dtype);
  if (subject.devices == 1) return is_reachable(goal, subject.compile, target);
  return goal.kind == Goal::Kind::Op ||
         (goal.name.starts_with("sharding.") && subject.compile.backend != kEvaluator &&
          granted_by(subject.compile.math).covers(goal.rule->needs()));
}

class Coordinator {
 public:
  explicit Coordinator(const Campaign& campaign)
      : campaign_(campaign),
        goals_(goals_within_reach(campaign.subject)),
        plan_(campaign, campaign.subject.is_outside() ? std::span<const size_t>() : goals_),
        workers_(std::min<int64_t>(host_target(campaign.jobs).cores, campaign.cases)) {
    for (const size_t goal : goals_) hits_of(goal) = 0;
    if (!campaign.subject.takes_models) return;
    for (const std::string& type : generated_operators(campaign.subject.filter))
      report_.coverage[0][type] = 0;
  }

  CampaignReport run() && {
    run_workers(workers_, report_, campaign_.on_progress, std::bind_front(&Coordinator::assign, this),
                std::bind_front(&Coordinator::collect, this));
    if (report_.was_interrupted) keep_unexamined();
    return std::move(report_);
  }

 private:
  static std::vector<size_t> goals_within_reach(const Subject& subject) {
    std::vector<size_t> goals;
    const Target target = subject.target();
    for (size_t position = 0; const Goal& goal : all_goals()) {
      if (is_within_reach(goal, subject, target)) goals.push_back(position);
      ++position;
    }
    return goals;
  }

  int64_t& hits_of(size_t position) {
    const Goal& goal = all_goals()[position];
    return report_.coverage[static_cast<size_t>(goal.kind)][goal.name];
  }

  void assign(Worker<Job>& worker) {
    const bool is_over =
        failed_ >= campaign_.most_failures || (started_ > 0 && report_.seconds >= campaign_.seconds);
    if (!unexamined_.empty()) {
      start(worker, {true, std::move(unexamined_.front())});
      unexamined_.pop_front();
    } else if (const std::optional<Plan::Entry> entry = is_over ? std::nullopt : plan_.next()) {
      ++started_;
      start(worker, {false, {.number = entry->number}, entry->slot});
    }
  }

  void start(Worker<Job>& worker, Job job) {
    // An examination forks, and a process that has used a GPU cannot hand it on.
    if (job.examines && uses_gpu(campaign_.subject.compile)) worker.child.reset();
    if (!worker.child) start_worker(worker.child, campaign_);
    const Subject& subject = campaign_.subject;
    const double seconds = subject.timeout + (subject.is_outside() ? kSecondsToStartACommand : 0);
    worker.child->send(encoded(job), seconds * (job.examines ? kTimeoutsPerExamination : 1));
    worker.task = std::move(job);
  }

  void collect(Worker<Job>& worker, const Job& job, const Child::Reply& reply) {
    Outcome outcome{.kind = Outcome::Kind::Failed, .failure = job.failure};
    if (const auto* answer = std::get_if<std::string>(&reply)) {
      outcome = decoded<Outcome>(*answer);
    } else if (const auto& [kind, message] = std::get<Fault>(reply); !job.examines) {
      outcome.failure = {.number = job.failure.number,
                         .kind = kind,
                         .message = message,
                         .group = fmt::format("{} that was not examined", kind),
                         .command = command_for(campaign_, job.failure.number)};
    }
    // Faulty code may have damaged the process without ending it.
    if (outcome.kind == Outcome::Kind::Failed && (!campaign_.subject.is_outside() || reply.index() != 0))
      worker.child.reset();
    if (outcome.kind == Outcome::Kind::Missing) throw MissingError(outcome.failure.message);
    if (outcome.kind == Outcome::Kind::Broken)
      fail<InternalError>("the fuzzer failed on `{}`: {}", command_for(campaign_, job.failure.number),
                          outcome.failure.message);
    if (job.examines) return record(std::move(outcome.failure));
    count(outcome, job.slot);
  }

  void count(Outcome& outcome, int64_t slot) {
    plan_.finish(slot, outcome.reached);
    ++report_.cases;
    if (outcome.ops > 0 || outcome.kind != Outcome::Kind::Failed) ++report_.op_counts[outcome.ops];
    report_.with_reductions += outcome.reduces ? 1 : 0;
    report_.declined += outcome.kind == Outcome::Kind::Declined ? 1 : 0;
    if (outcome.kind == Outcome::Kind::Passed) report_.count_elements(outcome.elements);
    for (const uint32_t goal : outcome.reached) {
      if (std::ranges::binary_search(goals_, goal)) ++hits_of(goal);
    }
    for (const std::string& type : outcome.operators) ++report_.coverage[0][type];
    if (outcome.kind != Outcome::Kind::Failed) return;
    ++failed_;
    unexamined_.push_back(std::move(outcome.failure));
  }

  void record(Failure failure) {
    if (matches_any(campaign_.known_failures, failure.group)) {
      --failed_;
      ++report_.known;
      return;
    }
    const auto place = std::ranges::upper_bound(report_.failures, failure.number, {}, &Failure::number);
    const Failure& recorded = *report_.failures.insert(place, std::move(failure));
    if (campaign_.on_failure) campaign_.on_failure(recorded, report_);
  }

  void keep_unexamined() {
    for (const Worker<Job>& worker : workers_) {
      if (worker.task && worker.task->examines) record(worker.task->failure);
    }
    for (Failure& failure : unexamined_) record(std::move(failure));
  }

  const Campaign& campaign_;
  std::vector<size_t> goals_;
  Plan plan_;
  std::vector<Worker<Job>> workers_;
  std::deque<Failure> unexamined_;
  int64_t started_ = 0;
  size_t failed_ = 0;
  CampaignReport report_;
};

}  // namespace

std::string command_for(const Campaign& campaign, int64_t number) {
  const CompileOptions& options = campaign.subject.compile;
  std::string flags = fmt::format("--backend {} --math {}", options.backend, name_of(options.math));
  if (options.cpu != kHostCpu) flags += " --cpu " + options.cpu;
  if (is_simulated(options)) flags += " --simulate";
  if (options.gpu.device != 0) flags += fmt::format(" --device {}", options.gpu.device);
  if (!options.gpu.arch.empty()) flags += " --arch " + options.gpu.arch;
  if (options.threads != 0) flags += fmt::format(" --threads {}", options.threads);
  if (campaign.subject.gradients) flags += " --grad";
  if (campaign.subject.needs_control_flow) flags += " --programs control";
  if (campaign.subject.devices > 1) flags += fmt::format(" --devices {}", campaign.subject.devices);
  if (options.allreduce != Allreduce::Automatic) flags += fmt::format(" --allreduce {}", options.allreduce);
  for (const Rule* rule : options.disabled_rules) flags += " --disable " + rule->name();
  const Subject& subject = campaign.subject;
  if (subject.is_outside())
    flags =
        fmt::format("{} {}", subject.optimizes ? "--optimizer" : "--exec", quoted_for_shell(subject.command));
  if (subject.takes_models != subject.is_outside())
    flags += subject.takes_models ? " --programs models" : " --programs primitives";
  const auto add_list = [&](std::string_view flag, const auto& items) {
    if (!items.empty())
      flags += fmt::format(" {} {}", flag, quoted_for_shell(fmt::to_string(fmt::join(items, ","))));
  };
  add_list("--operators", subject.filter.operators);
  add_list("--skip-operators", subject.filter.skipped_operators);
  add_list("--types", subject.filter.types);
  if (subject.tolerance) flags += fmt::format(" --tolerance {}", *subject.tolerance);
  return fmt::format("tenet fuzz {} --seed {} --case {}", flags, campaign.seed, number);
}

CampaignReport run_campaign(const Campaign& campaign) { return Coordinator(campaign).run(); }

}  // namespace tenet::fuzz
