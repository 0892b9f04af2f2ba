#include "fuzz/generator.h"

#include <algorithm>
#include <ranges>

#include "fuzz/steps.h"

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
    reached = toposort(outputs);
  }
  std::erase_if(reached, [&](UOp node) { return element_count(node.shape()) > 2 * draft.budget(); });
  if (draft.random().percent(20)) outputs.push_back(draft.random().pick(reached));
  return outputs;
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
    draft.offer(random_step(draft, draft.subject()));
  }

  const UOps outputs = choose_outputs(draft);
  Names names;
  for (size_t i = 0; i < outputs.size(); ++i) names.push_back(fmt::format("y{}", i));
  result.sink = graph.make(Op::Sink, outputs, names);
  result.inputs = draft.inputs_of(result.sink);
  return result;
}

int64_t op_count(UOp sink) {
  return std::ranges::count_if(toposort(sink.sources()), [](UOp node) { return !node.sources().empty(); });
}

}  // namespace tenet::fuzz
