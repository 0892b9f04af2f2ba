#include "fuzz/triage/triage.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "fuzz/models/model_case.h"
#include "fuzz/triage/blame.h"
#include "fuzz/triage/bug_report.h"
#include "fuzz/triage/model_shrinker.h"
#include "fuzz/triage/reproducer.h"
#include "fuzz/triage/shrink.h"
#include "ir/analysis/spec.h"
#include "ir/core/traverse.h"

namespace tenet::fuzz {
namespace {

constexpr size_t kLongestGist = 100;

/// The first line, without the numbers that differ from case to case.
std::string gist_of(const std::string& message) {
  std::string gist = message.substr(0, std::min(message.find('\n'), kLongestGist));
  std::erase_if(gist, [](unsigned char c) { return std::isdigit(c) != 0; });
  return gist;
}

/// A rule, pass or action is taken to have one fault. A back end may have one for each set of ops.
std::string group_of(const FailingCase& failing, const std::string& culprit) {
  std::string head = fmt::format("{} in {}", failing.fault.kind, culprit);
  // A command's messages name nodes and files, which differ from case to case.
  if (failing.sample.model)
    return fmt::format("{}: {}", head, fmt::join(operators_in(*failing.sample.model), ", "));
  if (failing.fault.kind == FaultKind::Error)
    return fmt::format("{}: {}", head, gist_of(failing.fault.message));
  if (culprit.starts_with("rule ") || culprit.starts_with("pass ") || culprit.starts_with("action "))
    return head;
  std::set<std::string_view> ops;
  for (const UOp node : toposort(failing.sample.sink.sources())) {
    const auto* reduce = std::get_if<ReduceArg>(&node.arg());
    if (is_tensor_op(node.op()) && !node.sources().empty() && !has_flag(node.op(), View))
      ops.insert(reduce != nullptr ? name_of(reduce->kind) : info(node.op()).name);
  }
  return ops.empty() ? head : fmt::format("{}: {}", head, fmt::join(ops, ", "));
}

}  // namespace

Failure unexamined(Failure origin, const Case& sample, const Fault& fault, const Subject& subject) {
  origin.kind = fault.kind;
  origin.message = fault.message;
  const bool is_model = sample.model && subject.is_outside();
  origin.ops = is_model ? std::ssize(sample.model->nodes) : op_count(sample.sink);
  if (origin.group.empty()) origin.group = fmt::format("{} that was not examined", fault.kind);
  std::vector<std::string> remarks{origin.command, fault.message};
  if (!origin.blame.empty()) remarks.push_back("Blamed on " + origin.blame);
  origin.reproducer = write_reproducer(sample, subject, remarks);
  return origin;
}

Failure examined(Failure origin, const Case& sample, const Fault& fault, const Trials& trials, bool shrinks) {
  const bool is_command = !trials.subject().command.empty();
  if (is_command && fault.kind == FaultKind::Crash && !trials.run_safely(sample, trials.subject().timeout)) {
    // An earlier case may have damaged the command's memory, so this one is no bug report.
    origin.blame = blame(sample, trials.subject());
    origin.group = fmt::format("crash in {}, after earlier cases", origin.blame);
    return unexamined(std::move(origin), sample, {fault.kind, fault.message + ", but this case passes alone"},
                      trials.subject());
  }
  FailingCase failing{sample, fault};
  // A fault of Tenet's own lies in a pass or a rule, which the primitives show better.
  if (!trials.subject().is_outside()) failing.sample.model = nullptr;
  if (shrinks) failing = failing.sample.model ? shrink_model(failing, trials) : shrink(failing, trials);
  if (failing.fault.kind == FaultKind::Mismatch) failing.sample = trials.witnessed(failing.sample);
  origin.blame = blame(failing.sample, trials.subject());
  origin.group = group_of(failing, origin.blame);
  if (is_command) origin.bug_report = bug_report(failing.sample, failing.fault, trials);
  return unexamined(std::move(origin), failing.sample, failing.fault, trials.subject());
}

}  // namespace tenet::fuzz
