// `run --check`: right code passes, and planted faults do not.

#include "fuzz/judge/run_check.h"

#include <gmock/gmock.h>

#include <cmath>

#include "fuzz/triage/reproducer.h"
#include "tests/fuzz/faulty.h"
#include "tests/support/effort.h"
#include "tests/support/programs.h"

namespace tenet::fuzz {
namespace {

using ::testing::HasSubstr;

/// One run of a program on random inputs, whose results a test may change before they are checked.
struct CheckedRun {
  CheckedRun(const std::string& text, CompileOptions given = {}) : options(std::move(given)) {
    Subject unused;
    sample = read_reproducer(graph, {"test.tenet", text}, unused);
    const std::unique_ptr<Executable> executable = compile(sample.sink, options);
    for (const Array& result : executable->run(sample.inputs)) results.push_back(result.clone());
  }

  void scale(int64_t position, double factor) {
    results[0].set(position,
                   Scalar::from_double(results[0].dtype(), results[0].at(position).as_double() * factor));
  }
  std::vector<OutputCheck> checks() const { return check_run(sample.sink, sample.inputs, results, options); }
  std::string mismatch() const { return checks()[0].mismatch.value_or("none"); }

  Graph graph;
  CompileOptions options;
  Case sample;
  std::vector<Array> results;
};

/// Layers of products, each followed by `between`, which makes `h` from `t`.
std::string layers(int count, const std::string& between) {
  std::string text = "input h: f32[8, 96]\n";
  for (int i = 0; i < count; ++i) {
    text += fmt::format(
        "input w{0}: f32[96, 96]\nt = sum(reshape(h * 0.25, [8, 1, 96]) * w{0}, [2])\nh = {1}\n", i, between);
  }
  return text + "output y = h\n";
}

void expect_agreement(const std::string& text, const CompileOptions& options = {}) {
  const std::vector<OutputCheck> checks = CheckedRun(text, options).checks();
  for (const OutputCheck& check : checks)
    EXPECT_TRUE(check.agrees()) << text << check.mismatch.value_or("") << check.unjudged << " unjudged";
  EXPECT_FALSE(std::ranges::all_of(checks, &OutputCheck::has_evaluators_bits))
      << "it tests no bound: " << text;
}

TEST(RunCheck, PassesWhatMagnifiesTheOrderOfASum) {
  for (const char* output : {"sum(x - reshape(s, [16, 1]) / 1000, [1])", "i32(s * 1e7)", "i32(s * 1e7) % 7",
                             "bitcast(u32, s)", "sin(s * 1e6)"})
    expect_agreement(fmt::format("input x: f32[16, 1000]\ns = sum(x * 0.3, [1])\noutput y = {}\n", output));
}

TEST(RunCheck, PassesDeepModelsThatRound) {
  expect_agreement(layers(8, "f32(f16(t * 0.37))"));
  expect_agreement(layers(8, "f32(i16(t / maximum(abs(t)) * 30000)) / 7000"));
  expect_agreement(layers(8, "tanh(t)"), {.math = MathMode::Fast});
}

TEST(RunCheck, TakesStatesSizesAndEveryKindOfBackEnd) {
  const std::string text = R"(
dim n: 1..300 = 200
state total: f32[4]
input x: f32[4, n]
mean = sum(x * 0.3, [1]) / f32(n)
assign total = total + sum(x - reshape(mean, [4, 1]), [1])
output y = i32(mean * 1e8)
)";
  expect_agreement(text);
  expect_agreement(text, {.backend = "ptx", .gpu = {.simulate = true}});
  expect_agreement("input x: f32[4, 200]\noutput y = i32(sum(shard(x * 0.3, [0, 1], 1), [1]) * 1e7)\n");
}

TEST(RunCheck, PassesARuleThatRegroupsOrFusesWithinTheTerms) {
  const std::vector<Rule> rules = parse_rules({"mine.rules", R"(table mine for f32
apart: sum(i < n, f[i] + g[i])  =>  sum(i < n, f[i]) + sum(i < n, g[i])  needs reorder
fused: maximum(i < n, f[i] * g[i] + h[i])  =>  maximum(i < n, fma(f[i], g[i], h[i]))  needs contract
)"});
  const CompileOptions options{.extra_rules = {rules.data(), &rules[1]}};
  const std::string inputs = "input x: f32[16, 50]\ninput k: f32[16, 50]\nbig = k * 1e4\n";
  expect_agreement(inputs + "output y = sum((x + big) + k * -1e4, [1])\n", options);
  expect_agreement(inputs + "output y = maximum(x * big + (x * k) * -1e4, [1])\n", options);

  // The licence does not reach another use of the same term, nor excuse more than its roundings.
  CheckedRun run(inputs + "t = x + k\noutput y = t * 0.3\noutput z = sum(t, [1])\n", options);
  run.scale(4, 1 + 0x1p-23);
  run.results[1].set(0, Scalar::from_double(DType::F32, run.results[1].at(0).as_double() + 0.01));
  for (const OutputCheck& check : run.checks()) EXPECT_TRUE(check.mismatch);
}

TEST(RunCheck, HoldsAnElementwiseOutputToItsBits) {
  CheckedRun run("input x: f32[9]\noutput y = x * x + 0.3\n");
  EXPECT_TRUE(run.checks()[0].has_evaluators_bits);
  run.scale(4, 1 + 0x1p-23);
  EXPECT_THAT(run.mismatch(), HasSubstr("y[4] is "));
}

TEST(RunCheck, LetsNoLargeElementExcuseASmallOne) {
  CheckedRun run("input x: f32[4, 100]\noutput y = where(iota(i32, 4) == 0, -1e9, sum(x * x, [1]))\n");
  run.scale(2, 1.0001);
  EXPECT_THAT(run.mismatch(), HasSubstr("y[2] is "));
}

TEST(RunCheck, DoesNotPassADeepOutputThatTheKernelsDoNotGiveAgain) {
  CheckedRun run(layers(8, "t * 0.37"));
  run.scale(5, 1.5);
  EXPECT_FALSE(run.checks()[0].agrees());
}

TEST(RunCheck, FindsAFalseRuleThatLaterLayersWouldHide) {
  for (const MathMode math : {MathMode::Exact, MathMode::Default, MathMode::Fast}) {
    const std::vector<Rule> rules =
        parse_rules({"mine.rules", "table mine for f32\nwrong: x + 30.0 => x + 30.01\n"});
    const CheckedRun run(layers(4, "(t + 30.0) / 64 - 0.4"), {.math = math, .extra_rules = {rules.data()}});
    EXPECT_THAT(run.mismatch(), HasSubstr(math == MathMode::Exact ? "y[" : "the intermediate"));
  }
}

TEST(RunCheck, FindsAWrongRenderer) {
  CompileOptions options = testing::llvm_with("fsub", "fadd").compile;
  options.math = MathMode::Default;
  EXPECT_THAT(CheckedRun(layers(4, "t * 0.37 - abs(t) * 0.001"), options).mismatch(),
              HasSubstr("it must be from"));
}

TEST(RunCheck, CountsWhatItCannotJudge) {
  CheckedRun run("input x: f32[3] = [3e38, -3e38, 3e38]\noutput y = sum(x)\n");
  run.results[0].set(0, Scalar::from_double(DType::F32, INFINITY));
  const OutputCheck check = run.checks()[0];
  EXPECT_FALSE(check.mismatch);
  EXPECT_EQ(check.unjudged, 1);
  EXPECT_FALSE(check.agrees());
}

TEST(RunCheck, TellsOfEachKernel) {
  const CheckedRun run(layers(3, "t * 0.37"));
  int64_t kernels = 0;
  check_run(run.sample.sink, run.sample.inputs, run.results, {},
            [&](std::string_view step, int64_t done, int64_t total) {
              EXPECT_LE(done, total);
              if (step == "checking the kernels") kernels = done;
            });
  EXPECT_GE(kernels, 3);
}

TEST(SlowRunCheck, FindsNoMismatchInRandomPrograms) {
  for (int number = 0; number < testing::effort(40, 1000); ++number) {
    Graph graph;
    const Case sample =
        generate_smooth_case(graph, 5, number, number % 2 == 0 ? MathMode::Default : MathMode::Fast);
    const CompileOptions options = sample.applied_to({.threads = 1});
    const std::unique_ptr<Executable> executable = compile(sample.sink, options);
    for (const OutputCheck& check :
         check_run(sample.sink, sample.inputs, executable->run(sample.inputs), options))
      EXPECT_EQ(check.mismatch, std::nullopt) << "case " << number;
  }
}

}  // namespace
}  // namespace tenet::fuzz
