#include "fuzz/generator.h"

#include <algorithm>
#include <ranges>

#include "fuzz/steps.h"
#include "ir/typing.h"

namespace tenet::fuzz {
namespace {

constexpr size_t kMostOutputs = 4;

/// The newest tensors that nothing else uses, and sometimes an inner one, an input or a repeat.
UOps choose_outputs(Draft& draft) {
  UOps outputs;
  UOps reached;
  for (const UOp tensor : std::views::reverse(draft.tensors())) {
    if (outputs.size() == kMostOutputs || std::ranges::count(reached, tensor) != 0) continue;
    outputs.push_back(tensor);
    reached = Draft::reached_by(outputs);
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
  UOps alike = Draft::reached_by(draft.tensors());
  std::erase_if(alike, [&](UOp tensor) { return tensor == state || type_of(tensor) != type_of(state); });
  if (!alike.empty() && draft.random().percent(60)) return draft.random().pick(alike);
  const UOp changed = draft.random().percent(85) ? attempted(draft, random_assignment, state) : UOp();
  return changed ? changed : state;
}

}  // namespace

Case generate_case(Graph& graph, uint64_t seed, int64_t number, MathMode math) {
  if (math == MathMode::Fast) {
    fail("the fuzzer compares bits, and `fast` math promises none; use `exact` or `default`");
  }
  Random random(seed, number);
  Case result;
  if (random.percent(50)) result.random_actions = random.bits();

  Draft draft(graph, random, math);
  const size_t steps = random.percent(10) ? random.between(1, 3) : random.between(4, 12);
  for (size_t tries = 0; draft.tensors().empty() || (draft.tensors().size() < steps && tries < 4 * steps);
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
  for (const UOp state : draft.states()) {
    names.push_back(state.arg_as<ParamArg>().name);
    outputs.push_back(next_value_of(draft, state));
  }
  result.sink = graph.make(Op::Sink, outputs, names);
  result.inputs = draft.inputs_of(result.sink);
  return result;
}

int64_t op_count(UOp sink) {
  return std::ranges::count_if(toposort(sink.sources()),
                               [](UOp node) { return !node.sources().empty() && node.op() != Op::Sink; });
}

}  // namespace tenet::fuzz
