#include <set>

#include "rules/language/rule.h"

#include "tests/api/cli/harness.h"
#include "tests/support/effort.h"

namespace tenet::testing {
namespace {

using ::testing::HasSubstr;

class SlowInfer : public CommandTest {
 protected:
  /// The report's entry for one rule, which is given from its name on.
  nlohmann::json inferred(const std::string& rule, int status = 0) const {
    write("mine.rules", "table mine for index\n" + rule + "\n");
    const Outcome outcome = tenet({"infer", "mine.rules", "--timeout", "600", "--json", "report.json"});
    EXPECT_EQ(outcome.status, status) << outcome.out << outcome.err;
    return report("report.json")["rules"].at(0);
  }

  int proof_status(const std::string& rules) const {
    write("guarded.rules", "table mine for index\n" + rules + "\n");
    return tenet({"prove", "guarded.rules", "--timeout", "600"}).status;
  }
};

TEST_F(SlowInfer, FindsTheGuardThatAnAuthorWouldWrite) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a: min(x, y) => x", "x <= y"},
      {"a: x // c => -(x // -c) if c < 0", "x % c == 0"},
      {"a for i64: i64(i8(x)) => x", "x >= -128, x <= 127"},
      {"a for u8: x + 200 < 200 => false", "x < 56"},
      {"a for u8, i16: x + y => x | y", "(x & y) == 0"},
      {"a for f16, f32: x - x => 0.0", "abs(x) < inf"},
      {"a for i32: maximum(i < n, k) => k", "n > 0"},
  };
  for (const auto& [rule, added] : cases) EXPECT_EQ(inferred(rule)["added"], added) << rule;
}

TEST_F(SlowInfer, TheGuardServesAfterTheRulesOwnOrInPlaceOfIt) {
  // The last field is what the guard keeps of the rule's own clauses: those that the new ones do not imply.
  const std::vector<std::array<std::string, 3>> cases = {
      {"for index: truncdiv(x, c1) < c2 => x < c1 * c2", "c1 > 0", "c1 > 0, "},
      {"for T in i16, i32, U in i8, u8: T(U(x)) => x", "T(U(x)) != 5", "T(U(x)) != 5, "},
      {"for i8, i16: x < y => -y < -x", "x != 3 or y != 4", "x != 3 or y != 4, "},
      {"for index: (x + ..r) % c => m + r let m = x % c", "c > 0, 0 <= m", ""},
  };
  for (const auto& [rule, own, kept] : cases) {
    const nlohmann::json entry = inferred(fmt::format("a {}  # why\n  if {}", rule, own));
    ASSERT_TRUE(entry["guard"].is_string()) << rule;
    const std::string guard = entry["guard"];
    EXPECT_EQ(guard, kept + entry["added"].get<std::string>());
    EXPECT_EQ(proof_status(fmt::format("a {0} if {1}\nb {0} if {2}, {1}", rule, guard, own)), 0) << guard;
    EXPECT_GT(entry["admitted"], 1);
    EXPECT_LE(entry["admitted"], entry["examples"]);
  }
}

TEST_F(SlowInfer, NeitherPinsAVariableNorRestatesTheRule) {
  for (const char* rule :
       {"a: x + c => x", "a: x * c => x + x if x > 0", "a: x * y == 12 => true", "a: x => x + 1"}) {
    const nlohmann::json entry = inferred(rule, 1);
    EXPECT_EQ(entry["guard"], nullptr) << rule;
    EXPECT_TRUE(entry["reason"].is_string());
  }
}

TEST_F(SlowInfer, NamesALicenceThatWouldDo) {
  EXPECT_EQ(inferred("a for f16: x + 0.0 => x")["needs"], "no_signed_zeros");
  EXPECT_EQ(inferred("a for f16: x == x => true")["needs"], "no_nans");
}

TEST_F(SlowInfer, OnlyARefutedRuleGetsAGuard) {
  EXPECT_EQ(inferred("a: x + 0 => x")["verdict"], "proved");
  EXPECT_EQ(report("report.json")["rules"][0]["guard"], nullptr);
  EXPECT_EQ(inferred("a: x => 0 if x < x", 1)["verdict"], "vacuous");
  write("mine.rules", "table mine for index\na: (x // c1) // c2 => x // (c1 * c2) if c1 > 0, c2 > 0\n");
  EXPECT_EQ(tenet({"infer", "mine.rules", "--timeout", "1e-9"}).status, 3);
}

TEST_F(SlowInfer, GivesTheSameAnswersOnAnyNumberOfThreads) {
  write("mine.rules", "table mine for i8\na: abs(x) => x\nb: x * x < 0 => false\nc: max(x, y) => y\n");
  const Outcome alone = tenet({"infer", "mine.rules", "--jobs", "1", "--timeout", "600"});
  EXPECT_THAT(alone.out, HasSubstr("3 rules: 0 true already, 3 given a guard"));
  EXPECT_EQ(tenet({"infer", "mine.rules", "--jobs", "3", "--timeout", "600"}).out, alone.out);
}

TEST_F(SlowInfer, MendsTheMistakesThatCompilersHaveShipped) {
  // No guard makes the first true, and the prover spends its whole limit on the others.
  const std::set<std::string> beyond_reach = {"sub_parity", "div_by_float", "root_of_square"};
  const std::set<std::string> quick = {"nested_div", "drop_mod", "negate_order", "add_zero"};
  std::vector<std::string> arguments = {"infer", in_repository("tests/cases/wrong.rules"), "--timeout",
                                        "600"};
  for (const Rule& rule : parse_rules({"wrong", read_file("tests/cases/wrong.rules")})) {
    const std::string name = rule.name().substr(rule.name().find('.') + 1);
    if (effort(quick.contains(name), !beyond_reach.contains(name)))
      arguments.push_back("--only=" + rule.name());
  }
  const Outcome outcome = tenet(arguments);
  EXPECT_EQ(outcome.status, 0) << outcome.out;
  EXPECT_THAT(outcome.out, HasSubstr(effort(" 4 given a guard", " 21 given a guard")));
}

using Infer = CommandTest;

TEST_F(Infer, BadInputGivesStatusTwo) {
  write("good.rules", "table mine for index\na: x => 0\n");
  write("bad.rules", "table mine for index\na: x + => 0\n");
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"infer"}, "files"},
      {{"infer", "absent.rules"}, "absent.rules"},
      {{"infer", "good.rules", "bad.rules"}, "bad.rules:2:8"},
      {{"infer", "good.rules", "--timeout", "0"}, "--timeout"},
      {{"infer", "good.rules", "--only", "mine.b"}, "did you mean `mine.a`?"}};
  for (const auto& [arguments, complaint] : cases) expect_bad_input(arguments, complaint);
}

}  // namespace
}  // namespace tenet::testing
