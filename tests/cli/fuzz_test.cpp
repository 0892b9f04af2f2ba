#include "rules/shipped.h"
#include "tests/cli/harness.h"
#include "tests/support/effort.h"

namespace tenet {
namespace {

using ::testing::HasSubstr;
using Fuzz = testing::CommandTest;
using Check = testing::CommandTest;

TEST_F(Fuzz, ReportsItsCampaign) {
  const testing::Outcome outcome =
      tenet({"fuzz", "--seed", "18446744073709551615", "--cases", "5", "--json", "r.json"});
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("0 of 5 programs failed"));
  const nlohmann::json fields = report("r.json");
  EXPECT_EQ(fields.at("backend"), "llvm");
  EXPECT_EQ(fields.at("math"), "exact");
  EXPECT_EQ(fields.at("seed"), UINT64_MAX);
  EXPECT_EQ(fields.at("cases"), 5);
  EXPECT_GT(fields.at("seconds"), 0);
  EXPECT_GT(fields.at("median_ops"), 0);
  EXPECT_EQ(fields.at("failures"), nlohmann::json::array());
}

TEST_F(Fuzz, StopsAtTheFirstLimit) {
  EXPECT_THAT(tenet({"fuzz", "--backend", "eval", "--seconds", "0"}).out, HasSubstr("0 of 1 programs"));
  EXPECT_THAT(tenet({"fuzz", "--backend", "eval", "--seconds", "1e9", "--cases", "3"}).out,
              HasSubstr("0 of 3 "));
  EXPECT_THAT(tenet({"fuzz", "--backend", "eval", "--case", "9223372036854775807"}).out,
              HasSubstr("0 of 1 "));
}

TEST_F(Fuzz, ProgramsAreRightWithNoRulesButThoseThatDefineAnOp) {
  std::vector<std::string> arguments = {"fuzz", "--cases", testing::effort("4", "40")};
  for (const Phase phase : {Phase::Tensors, Phase::Kernels}) {
    for (const Rule* rule : shipped_rules_of(phase))
      arguments.insert(arguments.end(), {"--disable", rule->name()});
  }
  arguments.insert(arguments.end(), {"--disable", "division.*", "--disable", "shifts.*"});
  const testing::Outcome outcome = tenet(arguments);
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
}

TEST_F(Fuzz, RefusesWhatItCannotDo) {
  const std::vector<std::string> bad_usage[] = {
      {"fuzz", "--math", "fast"}, {"fuzz", "--cases", "0"}, {"fuzz", "--seconds", "nan"},
      {"fuzz", "--seed", "-1"},   {"fuzz", "--jobs", "-1"}, {"fuzz", "--case", "1", "--cases", "2"},
  };
  for (const auto& arguments : bad_usage) EXPECT_EQ(tenet(arguments).status, 2) << arguments[1];
  EXPECT_EQ(tenet({"fuzz", "--backend", "ptx"}).status, 4);
}

TEST_F(Fuzz, AProgramWithDefaultsRunsWithNoInputFiles) {
  write("case.tenet", "input x: i32[2] = [20, 21]\noutput y = x * 2\n");
  const testing::Outcome outcome = tenet({"run", "case.tenet", "--check", "--math", "exact"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("[40, 42]"));
}

TEST_F(Check, ProvesFuzzesAndRunsTheExamplesFromAnyFolder) {
  if (testing::effort(true, false)) GTEST_SKIP() << "proving every rule with no cache takes a minute";
  const testing::Outcome outcome = tenet({"check", "--json", "r.json"});
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  const nlohmann::json fields = report("r.json");
  EXPECT_EQ(fields.at("ok"), true);
  EXPECT_THAT(fields.at("proofs").at("summary").get<std::string>(), HasSubstr("proved"));
  EXPECT_GT(fields.at("fuzz").at(0).at("cases"), 0);
  EXPECT_THAT(fields.at("examples").dump(), HasSubstr("examples/classifier.tenet"));
}

}  // namespace
}  // namespace tenet
