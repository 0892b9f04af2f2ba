#include <gmock/gmock.h>

#include <algorithm>
#include <ranges>

#include "ir/eval/evaluator.h"
#include "passes/codegen/lower.h"
#include "passes/kernel_graph.h"
#include "passes/opt/optimize.h"
#include "passes/schedule/schedule.h"
#include "tests/support/effort.h"
#include "tests/support/interpreter.h"
#include "tests/support/programs.h"

namespace tenet {
namespace {

using Kind = Action::Kind;
using ::testing::HasSubstr;

const Target kSse{.cores = 1, .vector_bytes = 16, .vector_registers = 16};
const Target kAvx2{.cores = 2, .vector_bytes = 32, .vector_registers = 16};
const Target kAvx512{.cores = 4, .vector_bytes = 64, .vector_registers = 32};
const Target kGpu{.cores = 4,
                  .converts_f16 = true,
                  .widens_bf16 = true,
                  .most_warps = 8,
                  .shared_bytes = 16 << 10,
                  .has_tensor_cores = true,
                  .has_async_copies = true};

/// The last kernel of a program, to edit and to run at each stage.
class Subject {
 public:
  explicit Subject(const std::string& text, MathMode math = MathMode::Exact, const Target& target = kAvx2)
      : context_({.target = target, .licences = granted_by(math), .check_stages = true}),
        call_(calls_of(get_kernel_graph(testing::program(graph_, text), context_)).back()),
        editor_(call_[0], context_) {}

  KernelEditor& editor() { return editor_; }
  UOp linear() { return full_rewrite(editor_.kernel(), context_); }

  int64_t loop_of(int64_t extent) const {
    const UOps ranges = find_all(editor_.kernel(), Op::Range);
    return range_id(*std::ranges::find(ranges, extent, &UOp::extent));
  }

  std::string refusal(const Action& action) { return editor_.try_apply(action).value_or("applied"); }

  void expect_same_values() {
    const Array expected = run(call_[0]);
    EXPECT_EQ(run(editor_.kernel()), expected) << print_program(editor_.kernel());
    EXPECT_EQ(run(linear()), expected) << print_program(editor_.kernel());
  }

 private:
  Array run(UOp kernel) const {
    std::vector<Array> arguments;
    for (const UOp buffer : call_.sources().subspan(1)) {
      arguments.push_back(testing::patterned(buffer.dtype(), buffer.shape(), arguments.size()));
    }
    interpret_kernel(kernel, arguments);
    return arguments[0];
  }

  Graph graph_;
  PassContext context_;
  UOp call_;
  KernelEditor editor_;
};

const std::string kScatter =
    "input x: i32[3, 4]\ninput at: i8[3, 9]\ninput u: i32[3, 9]\noutput y = scatter(x, at, u, 1)";

TEST(Actions, LanesAndWarpsShareAFoldAndKeepItsValue) {
  for (const int64_t lanes : {4, 7, 32}) {
    Subject subject("input x: i32[3, 100]\noutput y = sum(x, [1])", MathMode::Exact, kGpu);
    const int64_t terms = subject.loop_of(100);
    subject.editor().apply({Kind::OverLanes, {subject.editor().split(terms, lanes)}});
    subject.editor().apply({Kind::OverWarps, {subject.editor().split(terms, 2)}});
    subject.expect_same_values();
    EXPECT_THAT(subject.refusal({Kind::OverLanes, {subject.loop_of(3)}}), HasSubstr("the same threads"));
  }
}

TEST(Actions, CopiesWithLoopsOfTheirOwnDoNotEachStageAllTheWarpsTotals) {
  Graph graph;
  PassContext context({.target = kGpu, .check_stages = true});
  const UOp kernel = testing::program(graph, R"(stage kernel
y = buffer(argument, 0, i32[20, 3])
x = buffer(argument, 1, i32[20, 3, 2])
i = range(0, 20, unrolled)
j = range(1, 3)
w = range(2, 2, warp)
sink(end(end(store(y[i, j], fold(sum, i32(0), load(x[i, j, w]), w)), j), i))
)");
  EXPECT_LT(find_all(full_rewrite(kernel, context), Op::Store).size(), 20 * 10);
}

TEST(Actions, ThreadsKeepWithinTheLimitsOfAGroup) {
  Subject subject(testing::softmax_program(9, 3000), MathMode::Exact, kGpu);
  EXPECT_THAT(subject.refusal({Kind::OverWarps, {subject.loop_of(9)}}), HasSubstr("too few warps"));
  const int64_t fill = range_id(find_all(subject.editor().kernel(), Op::Stage)[0][1].bound_ranges()[0]);
  EXPECT_THAT(subject.refusal({Kind::OverLanes, {fill}}), HasSubstr("32 lanes"));
  subject.editor().apply({Kind::OverLanes, {subject.editor().split(fill, 32)}});
  EXPECT_THAT(subject.refusal({Kind::OverWarps, {subject.editor().split(subject.loop_of(9), 2)}}),
              HasSubstr("shared memory"));
  const int64_t sum = range_id(find_all(subject.editor().kernel(), Op::Fold).back().bound_ranges()[0]);
  EXPECT_THAT(subject.refusal({Kind::OverLanes, {subject.editor().split(sum, 32)}}), HasSubstr("`reorder`"));
  Subject on_cpu("input x: f32[8]\noutput y = -x");
  EXPECT_THAT(on_cpu.refusal({Kind::OverLanes, {on_cpu.loop_of(8)}}), HasSubstr("the target"));
}

TEST(Actions, EveryStageOfAProductOnTensorCoresHasItsValueAndItsText) {
  Subject subject("input a: f16[17, 1, 20]\ninput b: f16[9, 20]\noutput y = sum(f32(a) * f32(b), [2])",
                  MathMode::Default, kGpu);
  apply_heuristic(subject.editor(), {false, false, false});
  subject.expect_same_values();
  const UOp linear = subject.linear();
  EXPECT_FALSE(find_all(linear, Op::Mma).empty());
  EXPECT_EQ(testing::program(linear.graph(), print_program(linear)), linear);
}

TEST(Actions, EveryStageOfAPipelineOfMatrixLoadsHasItsValueAndItsText) {
  for (const std::string b : {"input b: f16[128, 8]\n", "input t: f16[8, 128]\nb = transposed(t)\n"}) {
    Subject subject("input a: f16[16, 128]\n" + b + "output y = matmul(a, b)", MathMode::Default, kGpu);
    apply_heuristic(subject.editor(), {false, false, false});
    subject.expect_same_values();
    const UOp linear = subject.linear();
    for (const Op op : {Op::AsyncStore, Op::Wait, Op::Fragment})
      EXPECT_FALSE(find_all(linear, op).empty()) << info(op).name;
    for (const UOp stage : {subject.editor().kernel(), linear})
      EXPECT_EQ(testing::program(stage.graph(), print_program(stage)), stage);
  }
}

TEST(Actions, OnlyASharedStageIsPipelinedAndOnlyAFreshOneIsSwizzled) {
  Subject subject("input x: f32[5, 4, 8]\noutput y = flip(x, [false, true, true])", MathMode::Exact, kGpu);
  KernelEditor& editor = subject.editor();
  const int64_t outer = subject.loop_of(5);
  editor.apply({Kind::Stage, {subject.loop_of(4), subject.loop_of(8)}, 0});
  EXPECT_THAT(subject.refusal({Kind::Pipeline, {outer}, 2}), HasSubstr("no shared stage"));
  const auto stage = [&] { return find_all(editor.kernel(), Op::Stage).at(0); };
  editor.apply({Kind::Swizzle, {}, position_of_value(editor.kernel(), stage())});
  editor.apply({Kind::Pad, {}, position_of_value(editor.kernel(), stage())});
  EXPECT_THAT(subject.refusal({Kind::Swizzle, {}, position_of_value(editor.kernel(), stage())}),
              HasSubstr("not been changed"));
  editor.apply({Kind::OverLanes, {range_id(stage()[1].bound_ranges().back())}});
  EXPECT_THAT(subject.refusal({Kind::Pipeline, {outer}, 6}), HasSubstr("no more than its trips"));
  editor.apply({Kind::Pipeline, {outer}, 5});
  // Its tail reads beyond the end of each row.
  editor.split(range_id(editor.kernel()[0].bound_ranges().back()), 3);
  subject.expect_same_values();
}

TEST(Actions, AFloatSumIsReorderedOnlyUnderItsLicence) {
  const std::string text = "input x: f32[4, 6]\noutput y = sum(x, [0, 1])";
  Subject exact(text);
  EXPECT_THAT(exact.refusal({Kind::Vectorize, {exact.loop_of(6)}}), HasSubstr("licence `reorder`"));
  EXPECT_THAT(exact.refusal({Kind::Reorder, {exact.loop_of(6), exact.loop_of(4)}}),
              HasSubstr("licence `reorder`"));
  Subject licensed(text, MathMode::Default);
  EXPECT_EQ(licensed.refusal({Kind::Vectorize, {licensed.loop_of(6)}}), "applied");
  licensed.expect_same_values();
}

TEST(Actions, IllegalOnesAreRefusedAndChangeNothing) {
  Subject product(testing::matmul_program(3, 7, 5));
  const int64_t rows = product.loop_of(3);
  const int64_t columns = product.loop_of(5);
  product.editor().apply({Kind::Vectorize, {columns}});
  const UOp before = product.editor().kernel();
  EXPECT_THAT(product.refusal({Kind::Vectorize, {rows}}), HasSubstr("two vector loops"));
  EXPECT_THAT(product.refusal({Kind::Parallelize, {product.loop_of(7)}}), HasSubstr("outermost"));
  EXPECT_THAT(product.refusal({Kind::Split, {rows}, 0}), HasSubstr("positive amount"));
  EXPECT_THAT(product.refusal({Kind::Reorder, {rows}}), HasSubstr("each loop"));
  EXPECT_THAT(product.refusal({Kind::Merge, {rows, product.loop_of(7)}}), HasSubstr("not neighbours"));
  EXPECT_THAT(product.refusal({Kind::Unroll, {99}}), HasSubstr("no such loop"));
  EXPECT_THAT(product.refusal({Kind::Stage, {}, 1}), HasSubstr("inside a vector loop"));
  EXPECT_EQ(product.editor().kernel(), before);

  Subject scatter(kScatter);
  const int64_t updates = scatter.loop_of(9);
  EXPECT_THAT(scatter.refusal({Kind::Vectorize, {updates}}), HasSubstr("already has a role"));
  const int64_t inner = scatter.editor().split(updates, 2);
  EXPECT_THAT(scatter.refusal({Kind::Reorder, {scatter.loop_of(3), inner, updates}}),
              HasSubstr("stay in order"));
}

TEST(Actions, AStageWidensToHoldABlockOfRows) {
  Subject subject(testing::softmax_program(7, 5));
  KernelEditor& editor = subject.editor();
  const int64_t last = position_of_value(editor.kernel(), find_all(editor.kernel(), Op::Stage).back());
  EXPECT_THAT(subject.refusal({Kind::Stage, {}, last}), HasSubstr("names no loop"));
  const int64_t blocks = subject.loop_of(7);
  const int64_t rows = editor.split(blocks, 3);
  editor.apply({Kind::Stage, {rows}, last});
  EXPECT_EQ(find_all(editor.kernel(), Op::Stage).back().shape(), (Shape{3, 5}));
  subject.expect_same_values();
  editor.split(range_id(find_all(editor.kernel(), Op::Stage).back()[1].bound_ranges().back()), 2);
  EXPECT_THAT(subject.refusal({Kind::Stage, {blocks}, last}), HasSubstr("have been changed"));
}

TEST(Actions, APrefetchWalksTheNextRowOfEachBuffer) {
  Subject subject("input x: f32[6, 4, 16]\noutput y = -x", MathMode::Exact, {.prefetches = true});
  const int64_t rows = subject.loop_of(6);
  const int64_t lanes = subject.loop_of(16);
  subject.editor().apply({Kind::Vectorize, {lanes}});
  EXPECT_THAT(subject.refusal({Kind::Prefetch, {rows}}), HasSubstr("two real loops"));
  EXPECT_THAT(subject.refusal({Kind::Prefetch, {rows, lanes}}), HasSubstr("two real loops"));
  subject.editor().apply({Kind::Prefetch, {rows, subject.loop_of(4)}});
  subject.expect_same_values();
  const UOps hints = find_all(subject.linear(), Op::Prefetch);
  ASSERT_EQ(hints.size(), 2);
  for (const UOp hint : hints) {
    EXPECT_EQ(static_cast<int64_t>(hint[0][1].facts().lo), 64);
    EXPECT_EQ(static_cast<int64_t>(hint[0][1].facts().hi), 6 * 64 + 48);
  }
}

TEST(Actions, AreReadOnlyAsTheyArePrinted) {
  const char* text =
      "split(r0, 4) reorder(r1, r0) stage(value 2) stage(value 0, r1, r0) vectorize(r1) prefetch(r0, r1) "
      "factor(r2) pipeline(r1, 3) swizzle(value 4) pad(value 5)";
  std::string printed;
  for (const Action& action : parse_actions(text))
    printed += (printed.empty() ? "" : " ") + format_as(action);
  EXPECT_EQ(printed, text);
  for (const char* bad :
       {"split(81)", "split(r0)", "unroll()", "unroll(r0, 4)", "stage(r0)", "merge(r0 r1)", "fuse(r0)"})
    EXPECT_THROW(parse_actions(bad), InputError) << bad;
}

TEST(Actions, RandomSequencesKeepEveryValue) {
  for (const std::string& text :
       {testing::matmul_program(5, 7, 9), testing::softmax_program(3, 5), kScatter,
        std::string("input x: i16[3, 5]\noutput y = maximum(pad(x, [1, 2], [0, 1]), [0])")}) {
    for (int seed = 0; seed < testing::effort(25, 500); ++seed) {
      Subject subject(text);
      random_actions(seed)(subject.editor(), {});
      subject.expect_same_values();
    }
  }
}

TEST(Heuristic, TilesAProductAtTheTargetsWidthWithinItsRegisters) {
  for (const Target& target : {kSse, kAvx2, kAvx512}) {
    Subject subject(testing::matmul_program(37, 9, 70), MathMode::Default, target);
    apply_heuristic(subject.editor(), {false, false, false});
    subject.expect_same_values();

    std::unordered_map<UOp, int> accumulators;
    for (const UOp step : find_all(subject.linear(), Op::Fma)) {
      EXPECT_EQ(step.shape(), Shape{target.vector_bytes / 4});
      ++accumulators[step.free_ranges().back()];
    }
    const int most = std::ranges::max(std::views::values(accumulators));
    EXPECT_GE(most, 8);
    EXPECT_LT(most, target.vector_registers);
  }
}

TEST(Heuristic, AConstantOperandIsPackedByACallThatReadsNoInput) {
  Graph graph;
  PassContext context({.target = kAvx2, .licences = granted_by(MathMode::Default), .check_stages = true});
  const UOp sink = testing::with_constant(testing::program(graph, testing::matmul_program(7, 5, 40)), "b");
  const UOp optimized =
      optimize_kernels(get_kernel_graph(sink, context), apply_heuristic, context).kernel_graph;
  const UOps calls = calls_of(optimized);
  ASSERT_EQ(calls.size(), 2);
  EXPECT_EQ(constant_buffers(optimized), NodeSet{calls[0][1]});
  const Inputs inputs = testing::patterned_inputs(sink);
  EXPECT_EQ(evaluate(optimized, inputs), evaluate(sink, inputs));
}

TEST(Actions, AStageThatUsesNoLoopBecomesACallThatTheCoresShare) {
  Graph graph;
  PassContext context({.target = kAvx2, .check_stages = true});
  const UOp sink = testing::program(graph, "input x: i8[200, 200]\noutput y = x");
  const ActionChooser stage_all = [](KernelEditor& editor, const auto&) {
    editor.apply({Kind::Stage, {0, 1}, 0});
  };
  const UOp optimized = optimize_kernels(get_kernel_graph(sink, context), stage_all, context).kernel_graph;
  const UOps calls = calls_of(optimized);
  ASSERT_EQ(calls.size(), 2);
  EXPECT_EQ(calls[0][0][0].bound_ranges()[0].role(), Role::Parallel);
  const Inputs inputs = testing::patterned_inputs(sink);
  EXPECT_EQ(evaluate(optimized, inputs), evaluate(sink, inputs));
}

}  // namespace
}  // namespace tenet
