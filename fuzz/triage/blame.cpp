#include "fuzz/triage/blame.h"

#include <algorithm>
#include <set>

#include "backends/driver/backend.h"
#include "backends/driver/program.h"
#include "fuzz/campaign/child.h"
#include "fuzz/judge/gradients.h"
#include "fuzz/judge/judge.h"
#include "ir/core/control.h"
#include "ir/eval/evaluator.h"
#include "ir/eval/kernel_graph.h"
#include "ir/program/specialize.h"
#include "ir/program/state.h"
#include "passes/devices/place.h"

#include "verify/validate/validator.h"

namespace tenet::fuzz {
namespace {

constexpr double kSecondsPerRule = 5;

struct Firing {
  const Rule* rule;
  UOp before;
  UOp after;
};

struct Step {
  std::string name;
  UOp result;
  Stage stage;
  size_t firings;  ///< how many there had been by its end
  /// If the result is one kernel: the latest whole program, and the kernel of it that the result stands for.
  UOp program;
  UOp original;
};

class History final : public Observer {
 public:
  std::vector<Firing> firings;
  std::vector<Step> steps;

  void rule_fired(const Rule& rule, UOp before, UOp after) override {
    firings.push_back({&rule, before, after});
  }

  void action_applied(UOp before, const Action& action, UOp /*after*/) override {
    action_ = fmt::format("action {}", kActionNames[static_cast<size_t>(action.kind)]);
    original_ = originals_.contains(before) ? originals_.at(before) : before;
  }

  void kernel_lowered(UOp kernel, UOp /*linear*/, const Target& /*target*/) override {
    for (auto step = steps.rbegin(); step != steps.rend() && step->program && !step->original; ++step)
      step->original = kernel;
    original_ = kernel;
  }

  void pass_finished(std::string_view pass, UOp result, Stage stage) override {
    const bool is_whole = stage == Stage::Tensor || stage == Stage::KernelGraph;
    if (is_whole) program_ = result;
    if (!action_.empty()) originals_[result] = original_;
    steps.push_back({action_.empty() ? fmt::format("pass {}", pass) : action_, result, stage, firings.size(),
                     is_whole ? UOp() : program_, original_});
    action_.clear();
    original_ = {};
  }

 private:
  UOp program_;
  UOp original_;
  std::string action_;
  NodeMap originals_;
};

class Inquiry {
 public:
  Inquiry(const Case& sample, CompileOptions options) : sample_(sample), options_(std::move(options)) {
    std::vector<Array> results;
    for (const Inputs& given : runs_of(sample.sink, sample.inputs)) {
      const Inputs inputs = runs_.empty() ? given : with_next_states(sample.sink, given, results);
      results = evaluate(sample.sink, inputs);
      if (runs_.empty() || inputs != runs_.back().first)
        runs_.emplace_back(inputs, Judge(sample.sink, inputs, standard_of(sample.math)));
    }
  }

  std::string culprit() {
    Ledger ledger;
    CompilationValidator order(ledger, {}, CompilationValidator::Order);
    options_.observers = {&history_, &order};
    bool has_thrown = false;
    try {
      get_programs(sample_.sink, options_);
    } catch (const std::exception&) {
      has_thrown = true;
    }
    size_t earlier = 0;
    for (const Step& step : history_.steps) {
      if (!is_right(step)) return false_rule(earlier, step.firings).value_or(step.name);
      earlier = step.firings;
    }
    if (has_thrown)
      return history_.steps.empty() ? "the first pass" : "the step after " + history_.steps.back().name;
    ledger.settle(1);
    for (const Finding& finding : ledger.findings()) {
      if (finding.verdict == Verdict::Refuted) return "pass " + finding.subject;
    }
    return "back end " + options_.backend;
  }

 private:
  bool is_right(const Step& step) {
    try {
      check_stage(step.result, step.stage);
      if (step.program && !step.original) return true;  // its lowering did not finish
      return std::ranges::none_of(runs_, [&](auto& run) {
        auto& [inputs, judge] = run;
        if (!step.program) return judge.objection(evaluate(step.result, inputs)).has_value();
        const SizeValues sizes = bind_sizes(sample_.sink, inputs);
        return judge
            .objection(eval::run_kernel_graph(step.program, inputs, sizes, {{step.original, step.result}}))
            .has_value();
      });
    } catch (const std::exception&) {
      return false;  // it breaks its spec, or strays from its memory
    }
  }

  /// The rewriter remembers its results, so a firing before `first` may also be what a step got wrong.
  std::optional<std::string> false_rule(size_t first, size_t end) const {
    std::vector<Firing> suspects(history_.firings.begin(), history_.firings.begin() + end);
    std::ranges::rotate(suspects, suspects.begin() + first);
    Ledger ledger;
    CompilationValidator rechecker(ledger, granted_by(sample_.math));
    for (const auto& [rule, before, after] : suspects) rechecker.rule_fired(*rule, before, after);
    ledger.settle(1);
    for (const Firing& firing : suspects) {
      const auto refutes = [&](const Finding& one) {
        return one.verdict == Verdict::Refuted && one.subject == firing.rule->name();
      };
      if (std::ranges::any_of(ledger.findings(), refutes)) return "rule " + firing.rule->name();
    }

    // Some firings are only checked to be instances of their rule.
    std::set<const Rule*> seen;
    for (const Firing& firing : std::span(suspects).first(end - first)) {
      if (!seen.insert(firing.rule).second) continue;
      if (prove_rules({firing.rule, 1}, {.timeout = kSecondsPerRule, .threads = 1})[0].verdict ==
          Verdict::Refuted)
        return "rule " + firing.rule->name();
    }
    return std::nullopt;
  }

  const Case& sample_;
  CompileOptions options_;
  std::vector<std::pair<Inputs, Judge>> runs_;
  History history_;
};

std::string culprit_of(Case sample, const Subject& subject) {
  if (const std::optional<Case> derivative = subject.gradients ? derivative_of(sample) : std::nullopt) {
    if (gradient_fault(sample, *derivative)) return "the gradient";
    sample = *derivative;
  }
  if (subject.compile.backend == kEvaluator) return "back end " + subject.compile.backend;
  const CompileOptions options = subject.options_for(sample);
  if (devices::uses_devices(sample.sink)) {
    const Compiler only_placed = [](UOp sink, const CompileOptions& own) {
      PassContext context({.licences = granted_by(own.math), .allreduce = own.allreduce});
      return compile(devices::placed(sink, context), {.backend = std::string(kEvaluator)});
    };
    return find_fault(sample.sink, sample.inputs, options, only_placed) ? "pass place_on_devices"
                                                                        : "the steps on the devices";
  }
  // Shrinking has unrolled any loop that the failure does not need.
  if (has_control_flow(sample.sink)) return "its control flow, or one of its pieces";
  return Inquiry(sample, options).culprit();
}

}  // namespace

std::string blame(const Case& sample, const Subject& subject) {
  if (subject.is_outside()) return "the outside command";
  const Child::Reply reply = isolated([&] { return culprit_of(sample, subject); }, subject.timeout);
  if (const auto* death = std::get_if<Fault>(&reply))
    return fmt::format("unknown, as the passes or their evaluation ended in a {}", death->kind);
  return std::get<std::string>(reply);
}

}  // namespace tenet::fuzz
