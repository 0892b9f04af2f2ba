#include "fuzz/generate/generator.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "fuzz/generate/draft.h"
#include "fuzz/generate/steps.h"
#include "ir/analysis/spec.h"
#include "ir/core/calls.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/core/typing.h"
#include "ir/eval/evaluator.h"
#include "ir/text/text.h"
#include "tests/support/effort.h"

namespace tenet::fuzz {
namespace {

std::string text_of(const Case& sample) { return print_program(sample.sink, {.defaults = &sample.inputs}); }

TEST(Generator, ACaseDependsOnlyOnItsSeedAndNumber) {
  Graph used;
  std::set<std::string> texts;
  for (int number = 19; number >= 0; --number) {
    for (const uint64_t seed : {uint64_t{1}, uint64_t{1} << 32}) {
      Graph fresh;
      const std::string text = text_of(generate_case(fresh, seed, number));
      EXPECT_EQ(text_of(generate_case(used, seed, number)), text);
      texts.insert(text);
    }
  }
  EXPECT_EQ(texts.size(), 40);
}

TEST(Generator, ProgramsAreValidAndVaried) {
  const int cases = testing::effort(400, 10'000);
  std::set<Op> ops;
  std::set<DType> types;
  std::set<size_t> ranks;
  std::vector<int64_t> op_counts;
  int with_reductions = 0;
  int with_actions = 0;
  int with_states = 0;
  int with_dims = 0;
  int outputs = 0;
  int empty = 0;
  int collapsed = 0;
  for (int number = 0; number < cases; ++number) {
    Graph graph;
    const Case sample = generate_case(graph, 0, number, MathMode::Exact, true);
    check_stage(sample.sink, Stage::Tensor);
    for (const UOp node : nodes_outside_callees(sample.sink.sources())) ops.insert(node.op());
    with_states += std::ranges::any_of(find_all(sample.sink, Op::Param), is_state) ? 1 : 0;
    with_dims += size_variables(sample.sink).empty() ? 0 : 1;
    for (const Array& result : evaluate(sample.sink, sample.inputs)) {
      types.insert(result.dtype());
      ranks.insert(result.shape().size());
      ++outputs;
      empty += result.size() == 0 ? 1 : 0;
      collapsed += has_collapsed(result) ? 1 : 0;
    }
    op_counts.push_back(op_count(sample.sink));
    with_reductions += find_all(sample.sink, Op::Reduce).empty() ? 0 : 1;
    with_actions += sample.random_actions ? 1 : 0;
  }
  for (const OpInfo& row : op_table())
    EXPECT_EQ(ops.contains(row.op), is_tensor_op(row.op) && !has_flag(row.op, Annotation)) << row.name;
  EXPECT_EQ(types.size(), kMachineTypes.size());
  EXPECT_TRUE(std::ranges::includes(ranks, std::set<size_t>{0, 1, 2, 3, 4, 5, 6}));
  std::ranges::sort(op_counts);
  EXPECT_GE(op_counts[cases / 2], 12);
  EXPECT_GT(with_reductions, cases / 2);
  EXPECT_NEAR(with_actions, cases * 0.5, cases * 0.1);
  EXPECT_GT(with_states, cases / 10);
  EXPECT_GT(with_dims, cases / 10);
  EXPECT_GT(outputs, cases * 1.2);
  EXPECT_GT(empty, 0);
  EXPECT_LT(empty + collapsed, outputs / 10);
}

TEST(Generator, EachControlCaseHasALoopAndAComputedSize) {
  for (int number = 0; number < 20; ++number) {
    Graph graph;
    const Case sample = generate_control_case(graph, 1, number, MathMode::Exact);
    EXPECT_FALSE(find_all(sample.sink, Op::Measure).empty());
    EXPECT_GT(find_all(sample.sink, Op::Scan).size() + find_all(sample.sink, Op::While).size(), 0);
    EXPECT_EQ(evaluate(sample.sink, sample.inputs).size(), sample.sink.sources().size());
  }
}

TEST(Generator, WithExactSumsNoReductionDependsOnItsOrder) {
  const auto reversed = [](UOp node, std::span<const UOp> sources) {
    if (node.op() != Op::Reduce) return node.with_sources(sources);
    return node.with_sources(UOps{node.graph().make(Op::Flip, sources, Ints(sources[0].shape().size(), 1))});
  };
  const auto order_matters = [&](bool has_exact_sums, int number) {
    Graph graph;
    Random random(0, number);
    Draft draft(graph, random, {.has_exact_sums = has_exact_sums});
    for (int step = 0; step < 12; ++step) {
      try {
        if (const UOp tensor = random_step(draft, draft.subject())) draft.offer(tensor);
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the bounds of a size were not tight
      }
    }
    return std::ranges::any_of(nodes_outside_callees(draft.tensors()), [&](UOp reduce) {
      if (reduce.op() != Op::Reduce) return false;
      const UOp backwards =
          graph.make(Op::Flip, {reversed(reduce, reduce.sources())}, Ints(reduce.shape().size(), 1));
      const Inputs inputs = draft.inputs_of(reduce);
      return evaluate_tensor(backwards, inputs) != evaluate_tensor(reduce, inputs);
    });
  };
  int other_cases_that_notice = 0;
  for (int number = 0; number < testing::effort(60, 2000); ++number) {
    EXPECT_FALSE(order_matters(true, number)) << number;
    other_cases_that_notice += order_matters(false, number) ? 1 : 0;
  }
  EXPECT_GT(other_cases_that_notice, 0);
}

}  // namespace
}  // namespace tenet::fuzz
