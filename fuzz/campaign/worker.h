#pragma once

// What a campaign asks of its worker processes, and what they answer.

#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/child.h"
#include "support/stopwatch.h"

namespace tenet::fuzz {

struct Job {
  /// Whether the case is known to fail, as `failure` says, and is to be examined rather than run.
  bool examines = false;
  Failure failure;   ///< otherwise it holds only the case's number
  int64_t slot = 0;  ///< in the Plan; it is not sent

  auto fields() const { return std::tie(examines, failure); }
  auto fields() { return std::tie(examines, failure); }
};

struct Outcome {
  enum class Kind : uint8_t { Passed, Declined, Failed, Missing, Broken };

  Kind kind = Kind::Passed;
  int64_t ops = 0;
  bool reduces = false;
  std::vector<uint32_t> reached;  ///< goals
  Names operators;                ///< of a model
  ElementCounts elements;
  /// If the machine lacks something, or the fuzzer itself is broken, only the message is set.
  Failure failure;

  auto fields() const { return std::tie(kind, ops, reduces, reached, operators, elements, failure); }
  auto fields() { return std::tie(kind, ops, reduces, reached, operators, elements, failure); }
};

template <class Task>
struct Worker {
  std::optional<Child> child;
  std::optional<Task> task;  ///< sent, and not yet answered
};

/// The loop of a campaign. `assign` may send an idle worker a task, and `collect` is given the worker, the
/// task and the reply. It ends when all stay idle or `on_progress` gives false, and keeps the report's
/// `seconds` and `was_interrupted`.
template <class Task>
void run_workers(std::vector<Worker<Task>>& workers, auto& report, const auto& on_progress,
                 const auto& assign, const auto& collect) {
  constexpr int kProgressMilliseconds = 100;
  Stopwatch watch;
  for (double told = 0; !report.was_interrupted;) {
    std::vector<Child*> busy;
    for (Worker<Task>& worker : workers) {
      report.seconds += watch.lap();
      if (!worker.task) assign(worker);
      if (worker.task) busy.push_back(&*worker.child);
    }
    if (busy.empty()) return;
    Child::wait_for_any(busy, kProgressMilliseconds);
    report.seconds += watch.lap();
    for (Worker<Task>& worker : workers) {
      if (const std::optional<Child::Reply> reply = worker.task ? worker.child->reply() : std::nullopt)
        collect(worker, *std::exchange(worker.task, std::nullopt), *reply);
    }
    if (!on_progress || 1000 * (report.seconds - told) < kProgressMilliseconds) continue;
    told = report.seconds;
    report.was_interrupted = !on_progress(report);
  }
}

/// Makes a process that answers each Job with an Outcome.
void start_worker(std::optional<Child>& child, const Campaign& campaign);

/// A campaign's `worker_program` is given one argument, and must pass it to this. Gives false at once for any
/// other argument.
bool serves_as_worker(std::string_view argument);

/// As one word of a shell command.
std::string quoted_for_shell(const std::string& text);

}  // namespace tenet::fuzz
