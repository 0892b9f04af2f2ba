#include "fuzz/models/model_generator.h"

#include <algorithm>

#include "fuzz/models/fusions.h"
#include "fuzz/models/proposal.h"
#include "support/suggest.h"

namespace tenet::fuzz {
namespace {

constexpr int kMostDrafts = 200;
/// After so many drafts, one may do without the case's own operator.
constexpr int kDraftsWithOwnOperator = 12;

/// What most real models are made of.
constexpr std::array kCommonOperators = {"Conv",
                                         "MatMul",
                                         "Gemm",
                                         "Add",
                                         "Mul",
                                         "Sub",
                                         "Div",
                                         "Relu",
                                         "Clip",
                                         "Sigmoid",
                                         "Softmax",
                                         "Reshape",
                                         "Concat",
                                         "Transpose",
                                         "Slice",
                                         "Pad",
                                         "Cast",
                                         "Gather",
                                         "MaxPool",
                                         "Squeeze",
                                         "Expand",
                                         "Unsqueeze",
                                         "ReduceMean",
                                         "BatchNormalization",
                                         "LayerNormalization"};

void add_step(ModelDraft& draft, const Names& operators) {
  Random& random = draft.random();
  const int64_t form = random.below(100);
  if (form < 25) return add_rule_pattern(draft);
  if (form < 45) return add_fused_chain(draft);
  const std::string type = random.percent(60) ? random.pick(kCommonOperators) : random.pick(operators);
  if (form < 65) return add_repeated_operator(draft, type);
  add_operator(draft, type);
}

}  // namespace

Names generated_operators(const ModelFilter& filter) {
  Names all;
  for (const auto& [type, recipe] : recipes()) all.push_back(type);
  for (const Names* globs : {&filter.operators, &filter.skipped_operators}) {
    for (const std::string& glob : *globs) {
      if (std::ranges::any_of(all, [&](const std::string& type) { return matches_any({glob}, type); }))
        continue;
      fail("the fuzzer generates no operator {:?}{}", glob,
           did_you_mean(glob, std::vector<std::string_view>(all.begin(), all.end())));
    }
  }
  std::erase_if(all, [&](const std::string& type) { return !filter.admits(type); });
  if (all.empty()) fail("every operator is skipped");
  return all;
}

Case generate_model_case(Graph& graph, uint64_t seed, int64_t number, const ModelFilter& filter,
                         bool keeps_axes_open) {
  Random random(seed, number);
  const Names operators = generated_operators(filter);
  for (int attempt = 0; attempt < kMostDrafts; ++attempt) {
    ModelDraft draft(random, filter);
    if (random.percent(40)) add_step(draft, operators);
    const std::string own =
        attempt < kDraftsWithOwnOperator ? operators[number % std::ssize(operators)] : random.pick(operators);
    if (add_operator(draft, own).empty()) continue;
    for (int64_t steps = random.pick<int64_t>({0, 1, 1, 2, 2, 3}); steps > 0; --steps)
      add_step(draft, operators);
    try {
      return draft.finish(graph, keeps_axes_open);
    } catch (const InputError&) {
      continue;  // ONNX infers more of a whole model than of each node
    }
  }
  fail("no model can be made of these operators at these types");
}

}  // namespace tenet::fuzz
