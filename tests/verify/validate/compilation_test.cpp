// All the validators together, on whole compilations.

#include <gmock/gmock.h>

#include "backends/driver/engine.h"
#include "backends/driver/program.h"
#include "bench/encoder.h"
#include "fuzz/generate/generator.h"
#include "ir/text/text.h"
#include "tests/support/effort.h"
#include "tests/support/programs.h"
#include "tests/verify/validate/planted.h"
#include "verify/validate/validator.h"

namespace tenet {
namespace {

struct Validated {
  Tally total;
  std::string findings;
};

Validated validated(UOp sink, CompileOptions options) {
  Ledger ledger;
  CompilationValidator validator(ledger, granted_by(options.math));
  options.observers.push_back(&validator);
  options.check_stages = true;
  get_programs(sink, options);
  ledger.settle(1);
  return {testing::total_of(ledger), testing::lines_of(ledger)};
}

TEST(SlowCompilation, AnEncoderValidatesOnEachKindOfCore) {
  for (const Target& target : {Target{.cores = 2, .vector_bytes = 32},
                               Target{.cores = 16, .vector_bytes = 64, .vector_registers = 32}}) {
    Graph graph;
    const Validated result = validated(bench::Encoder::build(graph, 1), {.target = target});
    EXPECT_EQ(result.findings, "");
    EXPECT_GT(result.total.proved, 1000);
  }
}

TEST(SlowCompilation, FusedAttentionAndItsPrefetchesValidate) {
  for (const std::string& text : {testing::attention_program(2, 67, 8), testing::softmax_program(40, 200)}) {
    Graph graph;
    const Target target{.vector_bytes = 32, .l2_bytes = 28 << 10, .prefetches = true};
    EXPECT_EQ(validated(testing::program(graph, text), {.target = target}).findings, "");
  }
}

TEST(SlowCompilation, KernelsForAGpuValidate) {
  const std::string halves =
      "input a: f16[37, 1, 50]\ninput b: f16[21, 50]\noutput y = sum(f32(a) * f32(b), [2])";
  const std::string columns = "input x: f32[512, 70]\noutput y = sum(x, [0])";
  for (const std::string& text : {testing::matmul_program(70, 48, 90), testing::softmax_program(41, 200),
                                  testing::attention_program(2, 40, 32), halves, columns}) {
    Graph graph;
    EXPECT_EQ(validated(testing::program(graph, text), {.backend = "ptx", .gpu = {.arch = "sm_90"}}).findings,
              "")
        << text;
  }
}

TEST(Compilation, APositionThatIsARemainderNeedsNoLowerBound) {
  Graph graph;
  const UOp sink = testing::program(graph, R"(
input a: u64[3, 2, 26]
input w: u64[2, 1, 1]
input at: i64[1, 2, 1]
output y = gather(18446744073709551615 % conv(a, w, [2], [0], [1], [1], 2), expand(at, [3, 2, 12]) % 15, 2)
)");
  EXPECT_EQ(validated(sink, {}).findings, "");
}

class RandomPrograms : public ::testing::TestWithParam<std::pair<std::string, MathMode>> {};

// A false alarm is a fault. An unknown is not, but it must stay rare.
TEST_P(RandomPrograms, AreNeverRefutedAndSeldomUnknown) {
  const auto& [backend, math] = GetParam();
  const int cases = testing::effort(40, backend == "llvm" ? 1000 : 300);
  int undecided = 0;
  std::string unknowns;
  for (int number = 0; number < cases; ++number) {
    Graph graph;
    const fuzz::Case sample = fuzz::generate_case(graph, 11, number, math);
    const Validated result = validated(sample.sink, {.backend = backend,
                                                     .math = math,
                                                     .threads = 2,
                                                     .random_actions = sample.random_actions,
                                                     .gpu = {.arch = "sm_90"}});
    EXPECT_EQ(result.total.refuted, 0)
        << number << ": " << result.findings << print_program(sample.sink, {8});
    undecided += result.total.unknown > 0 ? 1 : 0;
    if (result.total.unknown > 0) unknowns += fmt::format("{}: {}", number, result.findings);
  }
  EXPECT_LE(undecided, cases / 10) << unknowns;
}

INSTANTIATE_TEST_SUITE_P(Slow, RandomPrograms,
                         ::testing::Values(std::pair("llvm", MathMode::Exact),
                                           std::pair("llvm", MathMode::Default),
                                           std::pair("ptx", MathMode::Default)),
                         [](const auto& test) {
                           return fmt::format("{}_{}", test.param.first, name_of(test.param.second));
                         });

}  // namespace
}  // namespace tenet
