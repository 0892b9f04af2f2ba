#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <set>
#include <thread>

#include "fuzz/rules/rule_campaign.h"
#include "fuzz/rules/rule_draft.h"
#include "fuzz/rules/rule_edits.h"
#include "fuzz/rules/rule_generator.h"
#include "ir/eval/evaluator.h"
#include "ir/named/definition.h"
#include "ir/program/tensor_program.h"
#include "ir/text/text.h"
#include "tests/support/effort.h"

namespace tenet::fuzz {
namespace {

/// In seconds. Under the sanitizers, a group can take 30 times as long.
constexpr double kPatience = 600;

Judgement proves_anything(const Rule& /*rule*/, ProofEffort /*effort*/) { return {}; }

RuleReport tried_unproved(const std::string& rule, uint64_t seed = 0) {
  return try_rules(std::array{"r for " + rule}, 0, seed, proves_anything);
}

TEST(RuleFuzzer, FindsNoFaultInAShortRun) {
  const int64_t cases = testing::effort(160, 20'000);
  const RuleReport report =
      run_campaign(RuleCampaign{.seed = 1, .cases = cases, .jobs = 1, .timeout = kPatience});
  for (const RuleFailure& failure : report.failures)
    ADD_FAILURE() << failure.message << "\n" << failure.rules << failure.program;
  EXPECT_EQ(report.cases, cases);
  EXPECT_GT(report.count_of(Verdict::Proved), cases / 6);
  EXPECT_GT(report.count_of(Verdict::Refuted), cases / 8);
  EXPECT_GT(report.judged, report.count_of(Verdict::Proved) * 3 / 4);
}

TEST(RuleFuzzer, CatchesAProverThatProvesAnything) {
  const RuleReport report =
      run_campaign(RuleCampaign{.cases = 60, .jobs = 1, .timeout = kPatience, .prover = proves_anything});
  EXPECT_GT(std::ranges::count_if(report.failures, [](const auto& one) { return !one.program.empty(); }), 10);
  for (const RuleFailure& failure : report.failures) {
    EXPECT_THAT(failure.rules, ::testing::HasSubstr(fmt::format("r{} for", failure.number)));
    EXPECT_FALSE(parse_rules({"failure.rules", failure.rules}).empty());
    if (failure.program.empty()) {
      // A rule about functions is run as written, so its message has the values.
      EXPECT_THAT(failure.message, ::testing::ContainsRegex("proved, but is false, at .* with .* = "));
      continue;
    }
    Graph graph;
    const auto [sink, declared, checks, origins] =
        parse_tensor_program(graph, {"failure.tenet", failure.program});
    Inputs inputs;
    for (const DeclaredInput& input : declared) inputs[input.name()] = input.default_value.value();
    EXPECT_EQ(evaluate(sink, inputs).size(), 1);
  }
}

TEST(RuleFuzzer, OnlyARuleThatIsSeenToBeFalseGetsAThoroughProof) {
  std::vector<std::string> asked;
  const RuleProver prover = [&](const Rule& rule, ProofEffort effort) -> Judgement {
    if (effort == ProofEffort::Quick) return {.verdict = Verdict::Unknown};
    asked.push_back(rule.name());
    return {};
  };
  const std::vector<std::string> lines = {"right for i8: x - x => 0", "wrong for i8: x + x => x"};
  const RuleReport report = try_rules(lines, 0, 0, prover);
  EXPECT_THAT(asked, ::testing::ElementsAre("fuzz.wrong"));
  EXPECT_EQ(report.count_of(Verdict::Unknown), 1);
  EXPECT_EQ(report.failures.size(), 1);
}

TEST(RuleFuzzer, CatchesEachKindOfFalseRule) {
  for (const char* rule : {
           "u8: x + c1 < c2 => x < c2 - c1",
           "index: x % c => x if 0 <= lo(x), hi(x) <= c",
           "f32: x + 0.0 => x",
           "f32: x - x => 0.0 needs no_signed_zeros",
           "f32: x * 0.0 => 0.0 needs no_nans",
           "f32: sum(i < n, f[i] * c) => 42.0 if fma(c, c, -(c * c)) < 0.0 needs contract",
           "f32: x * c => x if c + 1e9 == 1e9 + 1.0 needs reassoc",
           "f32: x * y => x * y * 1.001 needs reassoc",
           "f32: where(p, -inf, 0.0) => f32(p) * -inf needs reassoc",
           "f32: x - y => x + -y + 0.0 * nan needs reassoc",
           "f32: x * 1.0 => x * x / x needs reciprocal",
           "i32: sum(i < n, sum(j < m, g[j])) => sum(j < m, g[j])",
           "i32: shrink(shrink(t, [a], [m]), [b], [n]) => shrink(t, [a], [n])",
           "f32: -pad(t, [a], [b]) => pad(t, [a], [b]) needs reassoc",
       }) {
    const auto is_caught = [&](uint64_t seed) { return !tried_unproved(rule, seed).failures.empty(); };
    EXPECT_TRUE(std::ranges::any_of(std::views::iota(0, 8), is_caught)) << rule;
  }
}

TEST(RuleFuzzer, ALicenceExcusesWhatItAdmits) {
  for (const char* rule : {
           "f32: x + 0.0 => x needs no_signed_zeros",
           "f32: x - x => 0.0 needs no_nans",
           "f16: x + y - y => x needs reassoc",
           "f16: x + y < z => x < z - y needs reassoc",
           "bf16: (x + c1) * c2 => x * c2 + ((c1 + 1e9) - 1e9) * c2 needs reassoc",
           "f16: floor(x / c) => floor(x * (1.0 / c)) if c != 0.0 needs reciprocal",
           "f32: exp(x) * exp(y) => exp(x + y) needs reassoc",
           "f32: sum(i < n, f[i] + g[i]) => sum(i < n, f[i]) + sum(i < n, g[i]) needs reorder",
       }) {
    for (uint64_t seed = 0; seed < 6; ++seed) {
      const RuleReport report = tried_unproved(rule, seed);
      for (const RuleFailure& failure : report.failures)
        ADD_FAILURE() << rule << "\n" << failure.message << "\n" << failure.program;
      EXPECT_EQ(report.judged, 1) << rule;
    }
  }
}

TEST(RuleFuzzer, NamesTheRuleOnWhichTheProverCrashesHangsOrThrows) {
  const RuleProver faulty = [](const Rule& rule, ProofEffort /*effort*/) -> Judgement {
    if (rule.name() == "fuzz.r2") std::raise(SIGKILL);
    if (rule.name() == "fuzz.r5") std::this_thread::sleep_for(std::chrono::hours(1));
    if (rule.name() == "fuzz.r11") fail<InternalError>("planted");
    return {.verdict = Verdict::Unknown};
  };
  // The workers inherit the parsed tables, so that reading those cannot pass for a hang.
  ASSERT_FALSE(shipped_rules().empty() || fuzzing_laws().empty());
  const RuleReport report =
      run_campaign(RuleCampaign{.cases = 14, .jobs = 1, .timeout = 2, .prover = faulty});
  EXPECT_EQ(report.cases, 14);
  std::vector<std::pair<int64_t, FaultKind>> found;
  for (const RuleFailure& failure : report.failures) {
    found.emplace_back(failure.number, failure.kind);
    EXPECT_EQ(failure.rules, rules_file(std::array{generate_rule(0, failure.number)}));
  }
  EXPECT_EQ(found, (decltype(found){{2, FaultKind::Crash}, {5, FaultKind::Hang}, {11, FaultKind::Error}}));
}

TEST(SlowRuleFuzzer, FindsNoFaultInRulesAboutNamedOps) {
  const int64_t cases = testing::effort(100, 1000);
  const RuleReport report = run_campaign(
      RuleCampaign{.seed = 1, .cases = cases, .jobs = 1, .timeout = kPatience, .named_ops = true});
  for (const RuleFailure& failure : report.failures)
    ADD_FAILURE() << failure.message << "\n" << failure.rules << failure.program;
  EXPECT_GT(report.judged, cases / 30);
}

TEST(RuleFuzzer, ItsRulesCoverTheNamedOps) {
  std::string all;
  for (int64_t number = 0; number < 1500; ++number) all += generate_rule(0, number, true) + "\n";
  for (const NamedOp& op : named_ops()) EXPECT_NE(all.find(op.name + "("), std::string::npos) << op.name;
  for (const char* part : {" constant(", "expand(c", "), matmul(a, d) =>"})
    EXPECT_NE(all.find(part), std::string::npos) << part;
}

TEST(RuleFuzzer, ItsRulesCoverTheLanguage) {
  std::string all;
  for (int64_t number = 0; number < 600; ++number) all += generate_rule(0, number) + "\n";
  for (const char* part :
       {" let ", "[i, j]",     " with ",   " if ", "..",       "lo(",      "hi(",      "dim(",
        "axis",  " for T in ", "bitcast(", "inf",  "nan",      "reshape(", "permute(", "expand(",
        "pad(",  "shrink(",    "flip(",    "sum(", "product(", "maximum(", "minimum(", "dot("})
    EXPECT_NE(all.find(part), std::string::npos) << part;
  for (size_t licence = 0; licence < kLicenceCount; ++licence)
    EXPECT_NE(all.find(name_of(static_cast<Licence>(licence))), std::string::npos) << licence;
}

}  // namespace
}  // namespace tenet::fuzz
