// What becomes of faults: each is found, shrunk, blamed and grouped, and none ends the campaign.

#include "fuzz/triage/triage.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>

#include "fuzz/campaign/campaign.h"
#include "fuzz/triage/reproducer.h"
#include "ir/core/traverse.h"
#include "tests/fuzz/faulty.h"

namespace tenet::fuzz {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kProgram = R"(
input x: i32[6, 7]
input w: i32[6, 7]
t = permute(flip(x * w + 3, [true, false]) ^ x, [1, 0])
output y = sum(max(t, 2) & 15, [0])
output z = abs(w) - x
)";

std::optional<Failure> failure_of(const std::string& text, Subject subject) {
  Graph graph;
  const Case sample = read_reproducer(graph, {"test.tenet", text}, subject);
  const Trials trials(subject);
  const std::optional<Fault> fault = trials.run_safely(sample, subject.timeout);
  return fault ? std::optional(examined({}, sample, *fault, trials, true)) : std::nullopt;
}

TEST(Triage, ARenderersFaultShrinksToItsOpAndReplays) {
  const Subject subject = testing::llvm_with("llvm.smax", "llvm.smin");
  const Failure failure = failure_of(kProgram, subject).value();
  EXPECT_EQ(failure.ops, 1);
  EXPECT_EQ(failure.group, "mismatch in back end faulty: max");
  EXPECT_THAT(failure.reproducer, AllOf(HasSubstr("i32[1, 1]"), Not(HasSubstr("output z"))));
  EXPECT_EQ(failure_of(failure.reproducer, subject).value().message, failure.message);
  EXPECT_FALSE(failure_of(failure.reproducer, testing::llvm_with("llvm.smax", "llvm.smax")));
}

TEST(Triage, OnlyTheActionsThatMatterAreKept) {
  const std::string text =
      "#: actions split(r1, 3) unroll(r0) vectorize(r2)\ninput x: i32[2, 9]\noutput y = x ^ 5\n";
  const Failure failure = failure_of(text, testing::llvm_with("xor <", "and <")).value();
  EXPECT_THAT(failure.reproducer, AllOf(HasSubstr("vectorize("), Not(HasSubstr("unroll("))));
}

TEST(Triage, AFalseRuleIsNamed) {
  const std::vector<Rule> rules = parse_rules({"mine.rules", R"(table mine for i32
harmless: x + 3  =>  3 + x - 0 * x  if x == 77
wrong: x & 15  =>  x & 7
)"});
  const Failure failure =
      failure_of(kProgram, {{.math = MathMode::Exact, .extra_rules = {&rules[0], &rules[1]}}}).value();
  EXPECT_EQ(failure.blame, "rule mine.wrong");
  EXPECT_EQ(failure.ops, 1);
}

TEST(Triage, AReadBeyondABufferHitsAGuardPage) {
  const Subject subject =
      testing::llvm_with("getelementptr i32, ptr %argument1", "getelementptr i64, ptr %argument1");
  const Failure failure = failure_of("#: actions\ninput x: i32[64]\noutput y = -x\n", subject).value();
  EXPECT_EQ(failure.kind, FaultKind::Crash) << failure.message;
}

TEST(Triage, AnOutputThatIsNotWrittenShowsItsPoison) {
  const Subject subject = testing::llvm_with("store i8 ", "; ");
  const Failure failure =
      failure_of("#: actions\ninput x: u8[3] = [0, 0, 0]\noutput y = -x\n", subject).value();
  EXPECT_THAT(failure.message, HasSubstr("is 90, and the evaluator gives 0"));
}

/// The evaluator, but for programs that have a Flip.
Subject failing_on_flips(const std::function<void()>& fault) {
  const auto compiler = [=](UOp sink, const CompileOptions& options) {
    if (!find_all(sink, Op::Flip).empty()) fault();
    return compile(sink, options);
  };
  return {.compile = {.backend = "eval", .math = MathMode::Exact}, .compiler = compiler};
}

TEST(Triage, CrashesAreGroupedAndTheCampaignGoesOn) {
  const CampaignReport report =
      run_campaign({.cases = 20, .subject = failing_on_flips([] { raise(SIGKILL); })});
  EXPECT_EQ(report.cases, 20);
  ASSERT_GE(report.failures.size(), 2);
  for (const Failure& failure : report.failures) {
    EXPECT_EQ(failure.group, report.failures[0].group);
    EXPECT_EQ(failure.kind, FaultKind::Crash);
    EXPECT_THAT(failure.reproducer, HasSubstr("flip("));
    EXPECT_LE(failure.ops, 2) << failure.reproducer;
  }
}

TEST(Triage, AHangIsAFinding) {
  Campaign campaign{
      .most_failures = 1, .jobs = 1, .shrinks = false, .subject = failing_on_flips([] { pause(); })};
  campaign.subject.timeout = 1;
  EXPECT_EQ(run_campaign(campaign).failures.at(0).kind, FaultKind::Hang);
}

TEST(Triage, AnInterruptedCampaignKeepsItsFindings) {
  Campaign campaign{.cases = 100'000, .subject = failing_on_flips([] { fail<InternalError>("no flips"); })};
  campaign.on_progress = [](const CampaignReport& report) { return report.failures.empty(); };
  const CampaignReport report = run_campaign(campaign);
  EXPECT_TRUE(report.was_interrupted);
  EXPECT_THAT(report.failures.at(0).reproducer, AllOf(HasSubstr("no flips"), HasSubstr("flip(")));
}

}  // namespace
}  // namespace tenet::fuzz
