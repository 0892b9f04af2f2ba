#include "tests/api/cli/harness.h"

namespace tenet {
namespace {

using FuzzRules = testing::CommandTest;

TEST_F(FuzzRules, ReportsItsCampaign) {
  const testing::Outcome outcome =
      tenet({"fuzz", "--rules", "--seed", "3", "--cases", "18", "--jobs", "2", "--json", "r.json"});
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(outcome.out, ::testing::HasSubstr("0 of 18 rules failed"));
  const nlohmann::json fields = report("r.json");
  EXPECT_EQ(fields.at("cases"), 18);
  int judgements = 0;
  for (const nlohmann::json& count : fields.at("verdicts")) judgements += count.get<int>();
  EXPECT_EQ(judgements, 18);
  EXPECT_GT(fields.at("judged"), 0);
  EXPECT_EQ(fields.at("failures"), nlohmann::json::array());
}

TEST_F(FuzzRules, RunsOneGroupAndRefusesTheFlagsOfABackEnd) {
  EXPECT_THAT(tenet({"fuzz", "--rules", "--seconds", "0"}).out, ::testing::HasSubstr("0 of 4 rules"));
  EXPECT_THAT(tenet({"fuzz", "--rules", "--case", "9223372036854775807"}).out,
              ::testing::HasSubstr("0 of 4 rules"));
  EXPECT_EQ(tenet({"fuzz", "--rules", "--backend", "c"}).status, 2);
}

TEST_F(FuzzRules, ReplaysTheRulesOfAFile) {
  write("a.rules", "table t for i8\nright: x - x => 0\nwrong: x + x => x\n");
  const testing::Outcome outcome = tenet({"fuzz", "--rules", "--replay", "a.rules"});
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(outcome.out, ::testing::HasSubstr("1 proved, 0 bounded, 0 unknown, 0 vacuous, 1 refuted"));
  // Constants are folded before any rule is tried.
  write("b.rules", "table t for i8\nunused: c1 + c2 => c2 + c1\n");
  EXPECT_EQ(tenet({"fuzz", "--rules", "--replay", "b.rules"}).status, 3);
}

}  // namespace
}  // namespace tenet
