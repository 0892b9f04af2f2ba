#include "verify/prover/prover.h"

#include <gmock/gmock.h>
#include <unistd.h>
#include <z3++.h>

#include <filesystem>
#include <thread>

#include "rules/engine/rewriter.h"

namespace tenet {
namespace {

using ::testing::HasSubstr;

std::vector<Rule> rules_in(const std::string& name) {
  const std::string path = "tests/cases/" + name;
  return parse_rules({path, read_file(path)});
}

/// Long enough that only the resource limit, which repeats, decides.
const ProverOptions kPatient = {.timeout = 3600};

Judgement judge(const std::string& text, const ProverOptions& options = kPatient) {
  return prove_rules(parse_rules({"mine.rules", "table mine for index\n" + text}), options).at(0);
}

std::string output_of(std::span<const Rule> rules, const ProverOptions& options) {
  std::string text;
  prove_rules(rules, options,
              [&](const Rule& rule, const Judgement& judgement) { text += describe(rule, judgement); });
  return text;
}

void expect_verdicts(std::span<const Rule> rules, const std::function<std::string(const Rule&)>& expected) {
  const std::vector<Judgement> judgements = prove_rules(rules, kPatient);
  ASSERT_EQ(judgements.size(), rules.size());
  for (size_t i = 0; i < rules.size(); ++i) {
    const Judgement& judgement = judgements[i];
    EXPECT_EQ(judgement.over_reals ? "reals" : name_of(judgement.verdict), expected(rules[i]))
        << describe(rules[i], judgement);
    ASSERT_EQ(judgement.counterexample.has_value(), judgement.verdict == Verdict::Refuted);
    if (!judgement.counterexample) continue;
    EXPECT_NE(judgement.counterexample->source.back().value, judgement.counterexample->result.back().value)
        << describe(rules[i], judgement);
  }
}

void expect_verdicts_of_tables(const std::string& file) {
  expect_verdicts(rules_in(file),
                  [](const Rule& rule) { return rule.name().substr(0, rule.name().find('.')); });
}

TEST(Prover, ProvesTheRightRules) {
  const std::vector<Rule> rules = rules_in("right.rules");
  ASSERT_EQ(rules.size(), 23);
  expect_verdicts(rules, [](const Rule& /*any*/) { return "proved"; });
}

TEST(Prover, RefutesTheWrongRules) {
  const std::vector<Rule> rules = rules_in("wrong.rules");
  ASSERT_EQ(rules.size(), 24);
  expect_verdicts(rules, [](const Rule& /*any*/) { return "refuted"; });
}

TEST(SlowProver, JudgesScalarRules) { expect_verdicts_of_tables("scalars.rules"); }
TEST(SlowProver, JudgesDivisionByUnknowns) { expect_verdicts_of_tables("division.rules"); }
TEST(SlowProver, LicencesAdmitOnlyWhatTheyName) { expect_verdicts_of_tables("licences.rules"); }
TEST(Prover, AGuardHasOneMeaning) { expect_verdicts_of_tables("guards.rules"); }
TEST(Prover, InfinitiesAreNoRealNumbers) { expect_verdicts_of_tables("non_finite.rules"); }
TEST(Prover, DefaultLicencesStayInTheirReduction) { expect_verdicts_of_tables("default_licences.rules"); }
TEST(Prover, JudgesTrapsAndPoison) { expect_verdicts_of_tables("effects.rules"); }
TEST(SlowProver, JudgesBitCountsAndOtherWidths) { expect_verdicts_of_tables("widths.rules"); }
TEST(SlowProver, PreludesGiveTheValuesOfTheirSpecifications) {
  for (const char* file : {"wasm.rules", "cranelift.rules"}) expect_verdicts_of_tables(file);
}
TEST(SlowProver, JudgesReductions) { expect_verdicts_of_tables("reductions.rules"); }
TEST(SlowProver, JudgesMovement) { expect_verdicts_of_tables("movement.rules"); }
TEST(SlowProver, JudgesNamedOps) { expect_verdicts_of_tables("named_ops.rules"); }

TEST(Prover, UnfoldsNamedOpsAtAnyRank) {
  EXPECT_EQ(judge("r for f32: transposed(matmul(a, b)) => matmul(transposed(b), transposed(a))").verdict,
            Verdict::Proved);
  EXPECT_EQ(judge("r for f32: sum(sum(t, [r]), [q]) => sum(t, [r or q]) needs reorder").verdict,
            Verdict::Proved);
  EXPECT_TRUE(judge("r for f32: matmul(a, b) * c => matmul(a, b * c) needs reassoc").over_reals);
  EXPECT_EQ(judge("r for f32: matmul(a, b) * c => matmul(a, b * c)").verdict, Verdict::Refuted);
  EXPECT_EQ(judge("r for f32: -t => -t if rank(t) > 9", {.further_samples = 0}).verdict, Verdict::Unknown);
}

TEST(Prover, RegroupsAChainOfProductsOnlyInARing) {
  const std::string chain = ": matmul(matmul(a, b), matmul(d, a)) => matmul(a, matmul(matmul";
  EXPECT_EQ(judge("r for i8" + chain + "(b, d), a))").verdict, Verdict::Proved);
  EXPECT_EQ(judge("r for i8" + chain + "(d, b), a))").verdict, Verdict::Refuted);
  EXPECT_EQ(judge("r for f32" + chain + "(b, d), a))").verdict, Verdict::Refuted);
}

TEST(Prover, ShowsEachStepOfAShrunkCounterexample) {
  const std::vector<Rule> rules =
      parse_rules({"mine.rules", "table mine for u8\nstep: x + 200 < 200  =>  false\n"});
  EXPECT_EQ(describe(rules[0], prove_rules(rules)[0]),
            "mine.rules:2:1: refuted: mine.step at u8\n"
            "  x + 200 < 200  =>  false\n"
            "  with x = 56\n"
            "  source  x + 200 = 0 (wrapped)   0 < 200 = true\n"
            "  result  false\n");
}

TEST(Prover, GivesTheFirstOfTheWorstTypes) {
  const Judgement judgement = judge("r for u8, i64, i8, i16: x => -x if x < 0");
  EXPECT_EQ(judgement.verdict, Verdict::Refuted);
  EXPECT_EQ(judgement.types, "i64");
}

TEST(Prover, DoesNotDependOnTheNumberOfThreads) {
  const std::vector<Rule> rules = rules_in("wrong.rules");
  EXPECT_EQ(output_of(rules, {.threads = 1}), output_of(rules, {.threads = 5}));
}

TEST(Prover, ALimitGivesUnknown) {
  const std::string rule = "r: (x // c1) // c2 => x // (c1 * c2) if c1 > 0, c2 > 0";
  EXPECT_EQ(judge(rule).verdict, Verdict::Proved);
  EXPECT_EQ(judge(rule, {.resource_limit = 100}).verdict, Verdict::Unknown);
  EXPECT_EQ(judge(rule, {.timeout = 1e-9}).verdict, Verdict::Unknown);
}

TEST(SlowProver, UnknownSaysWhatWasTriedAndWhatSmallerCasesShowed) {
  // False, but only beyond what the evaluator can hold.
  const Judgement wide = judge("r for u64: index(x) <= 9223372036854775807 => true");
  EXPECT_THAT(wide.reason, HasSubstr("tested: 20400 samples"));
  EXPECT_THAT(wide.reason, HasSubstr("tried: wrapped integers"));
  EXPECT_THAT(wide.reason, HasSubstr("narrower: proved with u8 for u64\nnarrower: proved with u16 for u64"));
  EXPECT_THAT(judge("r: x <= 9223372036854775807 => true").reason,
              HasSubstr("true where every index and extent is between -2147483648 and 2147483648"));
}

TEST(Prover, ABoundedRuleIsValidatedAboveItsBound) {
  const Rule rule =
      parse_rules({"mine.rules", "table mine for f32\nr: flip(flip(t, [f]), [f]) => flip(t, [axis > 4])"})[0];
  const Judgement judgement = prove_rules({&rule, 1})[0];
  ASSERT_EQ(judgement.max_rank, 4);
  const Rule usable = fit_for_use(rule, judgement);
  const RuleSet rules(std::vector{&usable}, {});
  const auto fires_on = [&](const Shape& shape) {
    Graph graph;
    UOp node = graph.make(Op::Param, {}, ParamArg{"t", DType::F32, shape});
    for (int times = 0; times < 2; ++times) node = graph.make(Op::Flip, {node}, Ints(shape.size(), 1));
    return Rewriter(rules).rewrite(node) != node;
  };
  EXPECT_TRUE(fires_on({2, 2}));
  EXPECT_TRUE(fires_on({2, 2, 2, 2, 2}));
  EXPECT_TRUE(fires_on({2, 2, 2, 2, 2, 1}));
  EXPECT_FALSE(fires_on({2, 2, 2, 2, 2, 2}));
}

class ProverFiles : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder_); }

  const std::string folder_ =
      std::filesystem::temp_directory_path() / fmt::format("tenet-prover-{}", getpid());
};

TEST_F(ProverFiles, ExportedObligationsHaveTheStatusThatTheyState) {
  const std::vector<Rule> rules = parse_rules({"mine.rules", R"(table mine for i8
rest:   x + x + ..r  =>  r + x * 2
wrong:  x + 1 < x  =>  false
never:  x  =>  0  if x < x
count for index:  sum(i < n, k)  =>  k * n
moved for f16:    pad(t, [a], [b])  =>  t  if a == 0, b == 0
halves for f16:   x + x  =>  x * 2.0
)"});
  prove_rules(rules, {.export_directory = folder_});
  std::map<std::string, std::string> statuses;
  for (const auto& file : std::filesystem::directory_iterator(folder_)) {
    const std::string script = read_file(file.path());
    z3::context context;
    std::string answer = Z3_eval_smtlib2_string(context, script.c_str());
    answer.pop_back();
    EXPECT_THAT(script, HasSubstr(fmt::format("(set-info :status {})", answer)));
    statuses[file.path().stem()] = answer;
  }
  const std::map<std::string, std::string> expected = {
      {"mine.rest.i8.1", "unsat"},     {"mine.rest.i8.2", "unsat"},   {"mine.rest.i8.3", "unsat"},
      {"mine.wrong.i8.1", "sat"},      {"mine.never.i8.1", "unsat"},  {"mine.count.index.1", "unsat"},
      {"mine.count.index.2", "unsat"}, {"mine.moved.f16.1", "unsat"}, {"mine.halves.f16.1", "unsat"}};
  EXPECT_EQ(statuses, expected);
}

TEST_F(ProverFiles, RunsShareACacheThatHoldsOnlyWhatTheyProved) {
  const std::vector<Rule> rules = parse_rules({"mine.rules", R"(table mine for i8, index
right:  x * c // c  =>  x  if c == 1
wrong:  x + 1 < x  =>  false
twin for index:  x + 1 < x  =>  false
reals for f32:   (x + y) - y  =>  x  needs reassoc
)"});
  const std::string expected = output_of(rules, {});
  {
    std::vector<std::jthread> runs(4);
    for (std::jthread& run : runs)
      run = std::jthread([&] { EXPECT_EQ(output_of(rules, {.cache_directory = folder_}), expected); });
  }
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder_), {}), 3);
  // With no time to prove anything, only the cache can give these verdicts.
  const std::vector<Judgement> cached = prove_rules(rules, {.timeout = 1e-9, .cache_directory = folder_});
  EXPECT_EQ(cached[0].verdict, Verdict::Proved);
  EXPECT_EQ(cached[1].verdict, Verdict::Unknown);
  EXPECT_TRUE(cached[3].over_reals);
}

TEST_F(ProverFiles, ACacheThatOthersMayWriteToIsNeitherReadNorWritten) {
  const auto verdict = [&](const char* rule, double timeout) {
    return judge(rule, {.timeout = timeout, .cache_directory = folder_}).verdict;
  };
  ASSERT_EQ(verdict("r: x + 0 => x", 60), Verdict::Proved);
  ASSERT_EQ(verdict("r: x + 0 => x", 1e-9), Verdict::Proved);
  for (const auto others : {std::filesystem::perms::group_write, std::filesystem::perms::others_write}) {
    std::filesystem::permissions(folder_, std::filesystem::perms::owner_all | others);
    EXPECT_EQ(verdict("r: x + 0 => x", 1e-9), Verdict::Unknown);
    EXPECT_EQ(verdict("r: x * 1 => x", 60), Verdict::Proved);
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder_), {}), 1);
  }
}

TEST(SlowProver, TheTimeoutAlsoStopsTheSimplifier) {
  std::string rule = "r: x + 0 => x let a0 = x * x";
  for (int step = 1; step <= 40; ++step) rule += fmt::format(", a{} = a{} * a{}", step, step - 1, step - 1);
  EXPECT_EQ(judge(rule + " if a40 >= 0", {.timeout = 0.2}).verdict, Verdict::Unknown);
}

TEST(SlowProver, TheTimeoutAlsoStopsTheEncoder) {
  const std::string rule =
      "r for bf16: attention(matmul(a, w) * u, k, v) => attention(matmul(a, w * expand(u, [dim(w)])), k, v) "
      "needs reassoc";
  EXPECT_GE(judge(rule, {.timeout = 1}).verdict, Verdict::Unknown);
}

TEST(SlowProver, SurvivesDeeplyNestedReductions) {
  std::string sums = "k";
  for (int depth = 0; depth < 30; ++depth) sums = fmt::format("sum(i{} < 9, {})", depth, sums);
  const Judgement judgement = judge(fmt::format("r: {} => k", sums), {});
  EXPECT_EQ(judgement.verdict, Verdict::Unknown);
  EXPECT_NE(judgement.reason.find("too large to encode"), std::string::npos) << judgement.reason;
}

}  // namespace
}  // namespace tenet
