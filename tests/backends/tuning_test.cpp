// What makes compiled code fast, held to the evaluator's values.

#include <gmock/gmock.h>

#include <regex>

#include "backends/driver/engine.h"
#include "backends/runtime/chips.h"
#include "backends/tuning/kernel_trials.h"
#include "backends/tuning/roofline.h"
#include "ir/eval/evaluator.h"
#include "passes/kernel_graph.h"
#include "passes/schedule/schedule.h"
#include "tests/support/programs.h"

namespace tenet {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

void expect_tuned_agreement(UOp sink, CompileOptions options) {
  options.check_stages = options.guards_memory = true;
  const Inputs inputs = testing::patterned_inputs(sink);
  EXPECT_EQ(compile(sink, options)->run(inputs), evaluate(sink, inputs)) << options.actions.value_or("");
}

TEST(Transposes, TilesOfEveryShapeAndWidthMoveWithoutGathers) {
  for (const auto& [type, lanes, side] : {std::tuple{"f32", 16, 16},
                                          {"f32", 8, 6},
                                          {"f32", 16, 5},
                                          {"f64", 4, 3},
                                          {"i8", 16, 7},
                                          {"bool", 8, 2},
                                          {"bf16", 4, 4}}) {
    Graph graph;
    const auto transposed = [&](int rows, int columns) {
      return testing::program(
          graph, fmt::format("input x: {}[{}, {}]\noutput y = permute(x, [1, 0])", type, rows, columns));
    };
    const CompileOptions loads{.actions = "unroll(r0) vectorize(r1)"};
    const CompileOptions stores{.actions = "vectorize(r0) unroll(r1)"};
    for (const auto& [sink, options] :
         {std::pair(transposed(lanes, side), loads), {transposed(side, lanes), stores}}) {
      EXPECT_THAT(emit(sink, "source", options), Not(ContainsRegex("gather|scatter")))
          << type << lanes << side;
      expect_tuned_agreement(sink, options);
    }
  }
}

TEST(Transposes, TheHeuristicTilesThoseThatAreLargeWhateverTheirTails) {
  for (const char* text :
       {"input x: f32[131, 77]\noutput y = permute(x, [1, 0]) * 2.0",
        "input a: i32[90, 70]\ninput b: i32[70, 90]\noutput y = sum(a - permute(b, [1, 0]), [0])"}) {
    Graph graph;
    const UOp sink = testing::program(graph, text);
    EXPECT_THAT(emit(sink, "source"), ContainsRegex("shufflevector [^,]*, <[^,]*> %v"));
    expect_tuned_agreement(sink, {});
  }
}

TEST(Prefetches, RunPastTheLastRowWithoutTouchingIt) {
  Graph graph;
  const UOp sink = testing::program(graph, testing::softmax_program(40, 200));
  CompileOptions options{.math = MathMode::Exact,
                         .target = Target{.vector_bytes = 32, .l2_bytes = 16 << 10, .prefetches = true}};
  EXPECT_THAT(emit(sink, "source", options), HasSubstr("llvm.prefetch"));
  expect_tuned_agreement(sink, options);
  const UOp optimized = testing::program(graph, emit(sink, "optimized", options));
  const Inputs inputs = testing::patterned_inputs(sink);
  EXPECT_EQ(evaluate(optimized, inputs), evaluate(sink, inputs));

  options.target->prefetches = false;
  EXPECT_THAT(emit(sink, "source", options), Not(HasSubstr("llvm.prefetch")));
}

TEST(FusedAttention, GivesTheEvaluatorsBitsEvenOnMaskedRows) {
  for (const auto& [length, vector_bytes] : {std::pair{64, 16}, {67, 32}, {101, 64}}) {
    Graph graph;
    const UOp sink = testing::program(graph, testing::attention_program(2, length, 8));
    const CompileOptions options{
        .math = MathMode::Exact,
        .check_stages = true,
        .target = Target{.vector_bytes = vector_bytes, .l2_bytes = 28 << 10, .prefetches = true},
        .guards_memory = true};
    EXPECT_THAT(emit(sink, "kernel-graph", options), Not(HasSubstr("kernel1")));

    // Causal, and with one row masked whole.
    Inputs inputs = testing::patterned_inputs(sink);
    for (int at = 0; at < length * length; ++at) {
      if (at % length > at / length || at / length == 5)
        inputs.at("mask").set(at, Scalar::from_double(DType::F32, -HUGE_VAL));
    }
    EXPECT_EQ(compile(sink, options)->run(inputs), evaluate(sink, inputs)) << length;
  }
}

// ARM's minimum and maximum order the zeros, so neither is what a comparison selects.
TEST(Chips, NeonSelectsWhereTheProgramSelects) {
  for (const char* selection : {"where(x < 0.0, x, 0.0)", "where(-0.0 < x, x, -0.0)"}) {
    Graph graph;
    const UOp sink = testing::program(graph, fmt::format("input x: f32[64]\noutput y = {}", selection));
    const std::string assembly = emit(sink, "assembly", {.threads = 1, .cpu = "neon"});
    EXPECT_TRUE(std::regex_search(assembly, std::regex("fcm"))) << assembly;
    EXPECT_FALSE(std::regex_search(assembly, std::regex("fmin|fmax"))) << assembly;
  }
}

TEST(Chips, EachKeepsAProductsTileInItsOwnRegisters) {
  for (const auto& [cpu, step] : {std::pair{"sse2", R"(mulps\s+%xmm)"},
                                  {"avx2", R"(vfmadd231ps.*%ymm)"},
                                  {"avx512", R"(vfmadd231ps.*%zmm)"},
                                  {"neon", R"(fmla\s+v\d+\.4s)"}}) {
    Graph graph;
    const UOp sink =
        testing::with_constant(testing::program(graph, testing::matmul_program(120, 64, 480)), "b");
    const std::string assembly = emit(sink, "assembly", {.threads = 1, .cpu = cpu});
    const std::regex multiplies(step);
    size_t most = 0;
    for (size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
      end = assembly.find("\n.LBB", start);
      const std::string block = assembly.substr(start, end - start);
      const size_t steps = std::distance(std::sregex_iterator(block.begin(), block.end(), multiplies), {});
      most = std::max(most, steps);
      if (steps == 0) continue;
      const std::string loop = block.substr(0, std::min(block.find("\tjne"), block.find("\tb.ne")));
      EXPECT_THAT(loop, Not(ContainsRegex("mm.*\\(%rsp\\)|\\(%rsp\\).*mm|q[0-9]+, \\[sp"))) << cpu;
    }
    EXPECT_GE(most, chip_named(cpu).vector_registers / 2) << cpu;
  }
}

TEST(Chips, CodeRunsWhereTheHostHasItsInstructionsAndIsRefusedElsewhere) {
  for (const Chip& chip : chips()) {
    Graph graph;
    const UOp sink = testing::program(graph, testing::attention_program(2, 19, 7));
    const CompileOptions options{.math = MathMode::Exact, .cpu = std::string(chip.name)};
    if (chip.runs_here()) {
      expect_tuned_agreement(sink, options);
    } else {
      EXPECT_THROW(compile(sink, options), MissingError);
      // Its loop actions, at least, can run here.
      expect_tuned_agreement(sink, {.math = MathMode::Exact, .target = target_of(options)});
    }
  }
}

TEST(KernelTrials, TellAResultThatALicenceHasChanged) {
  // In order, the large terms swallow the others. In lanes of their own, they cancel.
  Graph graph;
  const UOp sink =
      testing::program(graph,
                       "input x: f32[64]\ni = iota(i32, 64)\n"
                       "output y = sum(where(i == 0, 1e20, where(i == 62, -1e20, abs(x) + 1.0)), [0])");
  PassContext context({.licences = granted_by(MathMode::Default)});
  KernelTrials trials(calls_of(get_kernel_graph(sink, context))[0][0], {false, false}, {});
  EXPECT_TRUE(trials.is_right({{Action::Kind::Split, {0}, 2}}));
  EXPECT_FALSE(trials.is_right({{Action::Kind::Split, {0}, 2}, {Action::Kind::Vectorize, {1}}}));
  EXPECT_GT(trials.seconds({}), 0);
}

TEST(SlowSearch, KeepsValuesWithConstantsStatesAndSymbolicSizes) {
  Graph graph;
  const UOp product = testing::program(graph, testing::matmul_program(150, 130, 170));
  expect_tuned_agreement(testing::with_constant(product, "b"), {.beam = 2});
  expect_tuned_agreement(
      testing::program(graph,
                       "state s: f32[600, 600]\ninput x: f32[600, 600]\nassign s = s + permute(x, [1, 0])"),
      {.beam = 1});
  expect_tuned_agreement(
      testing::program(graph, "dim n: 1..900\ninput x: i32[n, 500]\noutput y = sum(x, [0])"), {.beam = 1});
}

TEST(Roofline, BoundsAKernelByItsOperationsOrByItsBytesAtTheirSize) {
  const Roofline roofline{100, {{10, 50}, {1000, 5}}};
  EXPECT_DOUBLE_EQ(roofline.least_seconds(400, 100), 4);
  EXPECT_DOUBLE_EQ(roofline.least_seconds(0, 5), 0.1);
  EXPECT_DOUBLE_EQ(roofline.least_seconds(400, 500), 10);
  EXPECT_DOUBLE_EQ(roofline.least_seconds(400, 2000), 400);
}

}  // namespace
}  // namespace tenet
