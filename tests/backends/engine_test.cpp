#include "backends/driver/engine.h"

#include <gmock/gmock.h>

#include "backends/runtime/host.h"
#include "backends/runtime/runtime.h"
#include "ir/eval/evaluator.h"
#include "tests/support/programs.h"

namespace tenet {
namespace {

using ::testing::HasSubstr;

void expect_agreement(UOp sink, const CompileOptions& options) {
  const Inputs inputs = testing::patterned_inputs(sink);
  const std::vector<Array> expected = evaluate(sink, inputs);
  const std::unique_ptr<Executable> executable = compile(sink, options);
  EXPECT_EQ(executable->run(inputs), expected);
  EXPECT_EQ(executable->run(inputs), expected) << "on the second run";
}

TEST(Engine, TiledProductsAgreeAtAwkwardSizesAndThreadCounts) {
  for (const auto& [m, k, n, threads] :
       {std::array{67, 35, 131, 1}, {45, 19, 1030, 3}, {1, 300, 257, 2}, {130, 64, 1, 2}}) {
    Graph graph;
    const UOp sink = testing::program(graph, testing::matmul_program(m, k, n));
    expect_agreement(sink, {.threads = threads, .check_stages = true});
    expect_agreement(testing::with_constant(sink, "b"), {.threads = threads, .check_stages = true});
  }
}

TEST(Engine, SoftmaxIsExactUnderExactMath) {
  Graph graph;
  expect_agreement(testing::program(graph, testing::softmax_program(130, 203)),
                   {.math = MathMode::Exact, .threads = 2});
}

TEST(Engine, FoldsThatARuleLeavesOverOneLoopAreVectorisedTogether) {
  const std::vector<Rule> rules =
      parse_rules({"split.rules",
                   "table t for i32\nsplit: sum(i < n, f[i] + g[i]) => sum(i < n, f[i]) + sum(i < n, g[i])"});
  Graph graph;
  expect_agreement(testing::program(graph, "input a: i32[70]\ninput b: i32[70]\noutput y = sum(a + b, [0])"),
                   {.extra_rules = {rules.data()}, .check_stages = true});
}

TEST(Engine, AProductOfHalvesKeepsItsOrder) {
  Graph graph;
  expect_agreement(testing::program(graph, "input a: f16[4000]\noutput y = product(a * 0.01 + 1.0, [0])"),
                   {});
}

TEST(Engine, AResultMayBeTheNextRunsInput) {
  Graph graph;
  const UOp sink = testing::program(graph, "input x: i32[100]\noutput y = flip(x, [true])");
  const std::unique_ptr<Executable> executable = compile(sink);
  const Inputs inputs = testing::patterned_inputs(sink);
  EXPECT_EQ(executable->run({{"x", executable->run(inputs)[0]}})[0], inputs.at("x"));
}

TEST(Engine, AScatterIntoAConstantStartsAfreshEachRun) {
  Graph graph;
  const UOp sink = testing::with_constant(
      testing::program(graph, "input x: i32[8]\ninput at: i32[1]\noutput y = -scatter(x, at, at + 100, 0)"),
      "x");
  const std::unique_ptr<Executable> executable = compile(sink);
  for (const int position : {2, 5}) {
    Array at(DType::I32, {1});
    at.set(0, Scalar::from_int(DType::I32, position));
    EXPECT_EQ(executable->run({{"at", at}}), evaluate(sink, {{"at", at}}));
  }
}

TEST(Engine, RefusesWhatItCannotRun) {
  Graph graph;
  const UOp sink = testing::program(graph, "input x: f32[4]\noutput y = -x");
  EXPECT_THROW(compile(sink, {.backend = "metal"}), MissingError);
  EXPECT_THROW(compile(sink)->run({}), InputError);
  EXPECT_THROW(compile(sink)->run({{"x", Array(DType::F32, {5})}}), InputError);
  EXPECT_THROW(emit(sink, "binary"), InputError);
}

TEST(Engine, EveryStageInTheTextFormParsesBack) {
  Graph graph;
  const UOp sink = testing::program(graph, testing::softmax_program(64, 100));
  const Inputs inputs = testing::patterned_inputs(sink);
  for (const char* stage : {"tensor", "kernel-graph", "optimized"}) {
    const UOp parsed = testing::program(graph, emit(sink, stage, {.math = MathMode::Exact}));
    EXPECT_EQ(evaluate(parsed, inputs), evaluate(sink, inputs)) << stage;
  }
  EXPECT_EQ(testing::program(graph, emit(sink, "linear")).op(), Op::Linear);
}

TEST(Engine, RendersVectorsAtTheHostsWidthAndContractsOnlyUnderTheLicence) {
  Graph graph;
  const UOp sink = testing::program(graph, testing::matmul_program(64, 64, 64));
  const std::string vector = fmt::format("<{} x float>", host_target().vector_bytes / 4);
  EXPECT_THAT(emit(sink, "source"), HasSubstr(vector + " @llvm.fma"));
  const std::string exact = emit(sink, "source", {.math = MathMode::Exact});
  EXPECT_THAT(exact, HasSubstr("fmul " + vector));
  EXPECT_THAT(exact, ::testing::Not(HasSubstr("llvm.fma")));
  EXPECT_THAT(emit(sink, "spec"), HasSubstr("operations  524288"));
}

TEST(CpuRuntime, RunsEachTaskOnce) {
  const CpuKernel count = [](std::byte* const* arguments, const int64_t* /*variables*/,
                             std::byte* /*scratch*/, int64_t first, int64_t end) {
    for (int64_t task = first; task < end; ++task) ++reinterpret_cast<uint8_t*>(arguments[0])[task];
  };
  CpuRuntime runtime(3, 0);
  for (const int64_t tasks : {0, 1, 2, 3, 47, 1000}) {
    std::vector<uint8_t> runs(tasks);
    auto* const argument = reinterpret_cast<std::byte*>(runs.data());
    runtime.launch({count, &argument, nullptr, tasks});
    EXPECT_THAT(runs, ::testing::Each(1));
  }
}

}  // namespace
}  // namespace tenet
