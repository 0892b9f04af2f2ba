#pragma once

// What campaigns have found.

#include <array>
#include <map>

#include "fuzz/outside/command.h"

namespace tenet::fuzz {

struct Failure {
  int64_t number = 0;
  FaultKind kind = FaultKind::Mismatch;
  std::string message;
  /// A `.tenet` file (fuzz/triage/reproducer.h). Empty if not even the case could be made again.
  std::string reproducer;
  int64_t ops = 0;      ///< in the reproducer
  std::string blame;    ///< empty if the campaign ended before it was worked out
  std::string group;    ///< the same for failures that look like one fault
  std::string command;  ///< that runs the whole case again
  Files bug_report;     ///< of an outside command (fuzz/triage/bug_report.h)

  auto fields() const {
    return std::tie(number, kind, message, reproducer, ops, blame, group, command, bug_report);
  }
  auto fields() {
    return std::tie(number, kind, message, reproducer, ops, blame, group, command, bug_report);
  }
};

/// For each goal within reach, by name, how many cases reached it.
using Hits = std::map<std::string, int64_t>;

struct CampaignReport {
  int64_t cases = 0;
  double seconds = 0;
  int64_t with_reductions = 0;
  int64_t declined = 0;
  int64_t known = 0;  ///< cases that failed in a known way. They are not among the failures.
  /// Cases that did not fail, but had a result of which no element could be judged. They have not passed.
  int64_t unjudged = 0;
  int64_t judged_elements = 0;  ///< these two count in the cases that did not fail
  int64_t unjudged_elements = 0;
  bool was_interrupted = false;
  std::map<int64_t, int64_t> op_counts;  ///< how many cases had each number of ops
  std::array<Hits, 3> coverage;          ///< by Goal::Kind
  std::vector<Failure> failures;         ///< by number

  /// Adds the elements of a case that did not fail.
  void count_elements(const ElementCounts& counts) {
    unjudged += counts.unjudged_results > 0 ? 1 : 0;
    judged_elements += counts.judged;
    unjudged_elements += counts.unjudged;
  }
};

}  // namespace tenet::fuzz
