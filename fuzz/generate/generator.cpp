#include "fuzz/generate/generator.h"

#include <algorithm>
#include <ranges>

#include "fuzz/campaign/coverage.h"
#include "fuzz/generate/control_flow.h"
#include "fuzz/generate/patterns.h"
#include "fuzz/generate/shards.h"
#include "fuzz/generate/steps.h"
#include "fuzz/judge/gradients.h"
#include "ir/core/calls.h"
#include "ir/core/control.h"
#include "ir/core/typing.h"

namespace tenet::fuzz {
namespace {

constexpr size_t kMostOutputs = 4;
constexpr int kControlFlowSteps = 4;
constexpr int kMostAimedSteps = 2000;
/// More than there are goals.
constexpr int64_t kGoalStride = 10'000;

/// The newest tensors that nothing else uses, and sometimes an inner one, an input or a repeat.
UOps choose_outputs(Draft& draft) {
  UOps outputs;
  UOps reached;
  for (const UOp tensor : std::views::reverse(draft.tensors())) {
    if (outputs.size() == kMostOutputs || std::ranges::count(reached, tensor) != 0) continue;
    outputs.push_back(tensor);
    reached = nodes_outside_callees(outputs);
  }
  std::erase_if(reached, [&](UOp node) { return element_count(node.shape()) > 2 * draft.budget(); });
  if (draft.random().percent(20)) outputs.push_back(draft.random().pick(reached));
  return outputs;
}

/// What `step` makes, or null. The bounds of a size that holds a square are not tight, so a step that is
/// valid may still be refused.
UOp attempted(Draft& draft, UOp (*step)(Draft&, UOp), UOp subject) {
  try {
    return step(draft, subject);
  } catch (const InputError&) {
    if (draft.dims().empty()) throw;
    return {};
  }
}

/// Any tensor of its type, which may be another state; or the state with a part changed.
UOp next_value_of(Draft& draft, UOp state) {
  UOps alike = nodes_outside_callees(draft.tensors());
  std::erase_if(alike, [&](UOp tensor) { return tensor == state || type_of(tensor) != type_of(state); });
  if (!alike.empty() && draft.random().percent(60)) return draft.random().pick(alike);
  const UOp changed = draft.random().percent(85) ? attempted(draft, random_assignment, state) : UOp();
  return changed ? changed : state;
}

/// Adds random steps to whatever the draft holds, and gives it outputs.
Case completed(Draft& draft, size_t tries_per_step = 4) {
  Random& random = draft.random();
  const size_t steps = random.percent(10) ? random.between(1, 3) : random.between(4, 12);
  for (size_t tries = 0;
       draft.tensors().empty() || (draft.tensors().size() < steps && tries < tries_per_step * steps);
       ++tries) {
    const UOps states = draft.states();
    const bool assigns = !states.empty() && random.percent(12);
    const UOp subject = assigns ? random.pick(states) : draft.subject();
    if (const UOp tensor = attempted(draft, assigns ? random_assignment : random_step, subject))
      draft.offer(tensor);
  }

  UOps outputs = choose_outputs(draft);
  Names names;
  for (size_t i = 0; i < outputs.size(); ++i) names.push_back(fmt::format("y{}", i));
  draft.close_states();
  const ComputedSizes& sizes = draft.computed_sizes();
  UOps states = draft.states();
  // The count behind a size may use a state that no tensor does.
  for (size_t done = 0; true; ++done) {
    for (const UOp node : nodes_outside_callees(sizes.needed_by(outputs))) {
      if (is_state(node) && std::ranges::count(states, node) == 0) states.push_back(node);
    }
    if (done == states.size()) break;
    names.push_back(states[done].arg_as<ParamArg>().name);
    outputs.push_back(next_value_of(draft, states[done]));
  }
  Case result;
  result.sink = draft.graph().make(Op::Sink, sizes.attached(outputs), names);
  result.inputs = draft.inputs_of(result.sink);
  return result;
}

/// Starts the draft with a step that has the goal's op and type, if one turns up.
void aim_at_op(Draft& draft, size_t goal) {
  if (all_goals()[goal].kind != Goal::Kind::Op) return;
  for (int tries = 0; tries < kMostAimedSteps && draft.tensors().empty(); ++tries) {
    const UOp subject = draft.leaf(all_goals()[goal].dtype, {draft.size(9), draft.size(9)});
    const UOp tensor = attempted(draft, random_step, subject);
    if (tensor && op_goals_of(draft.computed_sizes().attached(tensor)).contains(goal)) draft.offer(tensor);
  }
}

}  // namespace

CompileOptions Case::applied_to(CompileOptions options) const {
  options.math = math;
  options.random_actions = random_actions;
  options.actions = actions;
  if (options.allreduce == Allreduce::Automatic) options.allreduce = allreduce.value_or(options.allreduce);
  return options;
}

int64_t aimed_case(size_t goal, int64_t attempt) {
  return kFirstAimedCase + attempt * kGoalStride + static_cast<int64_t>(goal);
}

Case generate_case(Graph& graph, uint64_t seed, int64_t number, MathMode math, bool has_control_flow) {
  Random random(seed, number);
  const size_t aim = number >= kFirstAimedCase ? number % kGoalStride % all_goals().size() : 0;
  const Goal* goal = number >= kFirstAimedCase ? &all_goals()[aim] : nullptr;
  if (goal != nullptr && goal->rule != nullptr && !goal->rule->instances()[0].is_directed &&
      granted_by(math).covers(goal->rule->needs())) {
    if (std::optional<Case> aimed = case_for_rule(graph, random, *goal->rule, math)) return std::move(*aimed);
  }
  std::optional<uint64_t> random_actions;
  if (random.percent(50) || (goal != nullptr && goal->kind == Goal::Kind::Action))
    random_actions = random.bits();
  Draft draft(graph, random,
              {.has_exact_sums = math != MathMode::Exact && random.percent(50),
               .has_control_flow = has_control_flow,
               .is_exact = math == MathMode::Exact});
  if (goal != nullptr) aim_at_op(draft, aim);
  Case result = completed(draft);
  result.math = math;
  result.random_actions = random_actions;
  return result;
}

Case generate_control_case(Graph& graph, uint64_t seed, int64_t number, MathMode math) {
  Random random(seed, number);
  while (true) {
    Draft draft(graph, random,
                {.has_exact_sums = math != MathMode::Exact && random.percent(50),
                 .has_control_flow = true,
                 .is_exact = math == MathMode::Exact});
    for (int step = 0; step < kControlFlowSteps; ++step) {
      if (const UOp tensor = attempted(draft, random_control_flow, draft.subject())) draft.offer(tensor);
    }
    Case result = completed(draft);
    const UOps nodes = toposort(result.sink);
    if (std::ranges::none_of(nodes, is_loop_call) || std::ranges::count(nodes, Op::Measure, &UOp::op) == 0)
      continue;
    result.math = math;
    if (random.percent(50)) result.random_actions = random.bits();
    return result;
  }
}

Case generate_sharded_case(Graph& graph, uint64_t seed, int64_t number, MathMode math, int devices) {
  Case result = generate_case(graph, seed, number, math);
  Random random(~seed, number);
  if (!is_scheduled(result.sink)) result.sink = with_random_shards(result.sink, random, devices);
  result.allreduce = random.percent(50) ? Allreduce::Ring : Allreduce::Direct;
  return result;
}

Case generate_smooth_case(Graph& graph, uint64_t seed, int64_t number, MathMode math) {
  Random random(seed, number);
  Draft draft(graph, random, {.is_smooth = true, .has_control_flow = true});
  if (number >= kFirstAimedCase) aim_at_op(draft, number % kGoalStride % all_goals().size());
  Case result = completed(draft);
  result.math = math;
  if (const std::optional<Case> derivative = random.percent(20) ? derivative_of(result) : std::nullopt)
    return *derivative;
  return result;
}

Case generate_portable_case(Graph& graph, uint64_t seed, int64_t number) {
  Random random(seed, number);
  Draft draft(graph, random, {.has_exact_sums = random.percent(30), .is_portable = true});
  // Most steps are refused.
  return completed(draft, 30);
}

int64_t op_count(UOp sink) {
  const auto counts = [is_kernel = is_scheduled(sink)](UOp node) {
    if (is_kernel) return has_flag(node.op(), Elementwise) || node.op() == Op::Fold;
    return !node.sources().empty() && node.op() != Op::Sink;
  };
  return std::ranges::count_if(toposort(sink.sources()), counts);
}

}  // namespace tenet::fuzz
