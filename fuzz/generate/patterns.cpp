#include "fuzz/generate/patterns.h"

#include "backends/driver/program.h"
#include "backends/llvm/renderer.h"
#include "fuzz/campaign/coverage.h"
#include "fuzz/rules/rule_programs.h"
#include "ir/analysis/spec.h"
#include "ir/eval/evaluator.h"
#include "passes/context.h"

namespace tenet::fuzz {
namespace {

constexpr int kMostDraws = 400;
constexpr int kMostCompilations = 6;

/// For a target that has every rule, so that the case does not depend on the machine.
bool fires(const Rule& rule, const Case& sample) {
  GoalRecorder recorder;
  render(sample.sink, LlvmRenderer(), sample.applied_to({.observers = {&recorder}, .target = Target()}));
  return recorder.reached().contains(&rule - shipped_rules().data());
}

/// Runs only the rewriter's phases, so it is much quicker than `fires`, and seldom wrong.
bool fires_in_rehearsal(const Rule& rule, const Case& sample) {
  GoalRecorder recorder;
  PassContext context({.licences = granted_by(sample.math), .observers = {&recorder}});
  const UOp root = is_scheduled(sample.sink) ? sample.sink[0][1][0] : context.simplify_tensors(sample.sink);
  context.select_cheap_ops(context.simplify(root));
  return recorder.reached().contains(&rule - shipped_rules().data());
}

}  // namespace

std::optional<Case> case_for_rule(Graph& graph, Random& random, const Rule& rule, MathMode math) {
  // No error bound is worked out for a kernel, so it gets no licence that the rule does not need.
  if (rule.needs().empty()) math = MathMode::Exact;
  const RuleInstance& instance = rule.instances()[random.below(std::ssize(rule.instances()))];
  GuardSearch search(instance, !rule.needs().empty(), random.bits());
  std::optional<Case> last;
  for (int draw = 0, compilations = 0; draw < kMostDraws && compilations < kMostCompilations; ++draw) {
    const std::optional<Assignment> values = search.draw(Spread::Narrow);
    if (!values) continue;
    try {
      // Whole values keep a licensed rule's results within what can be judged.
      const Style style = math != MathMode::Exact || random.percent(25) ? Style::Whole : Style::Ordinary;
      const RuleProgram program = plain_program(graph, random, instance, *values, style);
      const UOp sink = program.sink_for(program.value, program.value.free_ranges());
      const Case sample{sink, inputs_used_by(sink, program.inputs), math};
      check_program(sample.sink);
      if (!fires_in_rehearsal(rule, sample)) continue;
      ++compilations;
      const bool has_fired = fires(rule, sample);
      evaluate(sample.sink, sample.inputs);
      last = sample;
      if (has_fired) break;
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it is no valid program, so draw again
    }
  }
  return last;
}

}  // namespace tenet::fuzz
