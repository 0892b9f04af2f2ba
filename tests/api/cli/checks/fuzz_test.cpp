#include "rules/engine/shipped.h"
#include "tests/api/cli/harness.h"
#include "tests/support/effort.h"

namespace tenet {
namespace {

using ::testing::HasSubstr;
using Fuzz = testing::CommandTest;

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
      {"fuzz", "--shard", "3/2"},
      {"fuzz", "--timeout", "0"},
      {"fuzz", "--exec", "true", "--math", "fast"},
      {"fuzz", "--cases", "0"},
      {"fuzz", "--seconds", "nan"},
      {"fuzz", "--seed", "-1"},
      {"fuzz", "--jobs", "-1"},
      {"fuzz", "--case", "1", "--cases", "2"},
  };
  for (const auto& arguments : bad_usage) EXPECT_EQ(tenet(arguments).status, 2) << arguments[1];
  EXPECT_EQ(tenet({"fuzz", "--backend", "ptx", "--device", "99"}).status, 4);
}

TEST_F(Fuzz, AProgramWithDefaultsRunsWithNoInputFiles) {
  write("case.tenet", "input x: i32[2] = [20, 21]\noutput y = x * 2\n");
  const testing::Outcome outcome = tenet({"run", "case.tenet", "--check", "--math", "exact"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("[40, 42]"));
}

TEST_F(Fuzz, ShardsMergeIntoOneReport) {
  for (const std::string part : {"1", "2"})
    tenet({"fuzz", "--backend", "eval", "--cases", "9", "--shard", part + "/2", "--json", part + ".json"});
  EXPECT_EQ(report("1.json").at("cases"), 5);
  EXPECT_THAT(tenet({"fuzz", "--merge", "1.json", "2.json", "--json", "all.json"}).out, HasSubstr("0 of 9 "));
  const auto hits = [&](const char* name) {
    return report(name).at("coverage").at("ops").at("reshape f32").get<int>();
  };
  EXPECT_EQ(hits("all.json"), hits("1.json") + hits("2.json"));
  expect_bad_input({"fuzz", "--merge", "1.json", "1.json"}, "the same campaign and shard");
  write("other.json", R"({"format": 1})");
  expect_bad_input({"fuzz", "--merge", "other.json"}, "not a report of `tenet fuzz`");
  write("mistyped.json", R"({"cases": 1, "failures": [], "campaigns": [5]})");
  expect_bad_input({"fuzz", "--merge", "mistyped.json"}, "mistyped.json: a field has the wrong type");
  write("deep.json", std::string(100'000, '[') + std::string(100'000, ']'));
  expect_bad_input({"fuzz", "--merge", "deep.json"}, "nests more than 64 deep");
}

TEST_F(Fuzz, AReportWithOnlyTheFirstFieldsStillMerges) {
  write("old.json",
        R"({"format": 1, "backend": "llvm", "math": "exact", "seed": 0, "cases": 7, "seconds": 1.5,
    "median_ops": 12, "share_with_reductions": 0.5, "failures": [{"case": 3, "message": "wrong", "reproducer": "kept"}]})");
  EXPECT_EQ(tenet({"fuzz", "--merge", "old.json", "--json", "new.json"}).status, 1);
  EXPECT_EQ(report("new.json").at("median_ops"), 12);
  EXPECT_EQ(report("new.json").at("failures").at(0).at("reproducer"), "kept");
}

TEST_F(Fuzz, TakesItsShardFromTheLauncher) {
  const std::vector<std::string> launchers[] = {
      {"OMPI_COMM_WORLD_RANK=2", "OMPI_COMM_WORLD_SIZE=4"},
      {"PMI_RANK=2", "PMI_SIZE=4"},
      {"SLURM_PROCID=2", "SLURM_STEP_NUM_TASKS=4"},
      {"SLURM_ARRAY_TASK_ID=3", "SLURM_ARRAY_TASK_MIN=1", "SLURM_ARRAY_TASK_COUNT=4"}};
  for (const auto& environment : launchers) {
    tenet({"fuzz", "--backend", "eval", "--cases", "4", "--json", "r.json"}, environment);
    EXPECT_EQ(report("r.3-of-4.json").at("cases"), 1) << environment[0];
    std::filesystem::remove(path("r.3-of-4.json"));
  }
}

TEST_F(Fuzz, ShowsProgressOnlyOnATerminal) {
  const std::vector<std::string> arguments = {"fuzz", "--backend", "eval", "--seconds", "1"};
  EXPECT_THAT(tenet_on_terminal(arguments).err, HasSubstr(" a second, 0 failed"));
  EXPECT_EQ(tenet(arguments).err, "");
}

TEST_F(Fuzz, ReplaysAFileWithTheSettingsInIt) {
  write("good.tenet", "#: actions split(r0, 2)\ninput x: i32[5]\noutput y = x * 3\n");
  EXPECT_EQ(tenet({"fuzz", "--replay", "good.tenet"}).out, "good.tenet: it passes\n");
  write("bad.tenet", "#: colour red\ninput x: i32[5]\noutput y = x\n");
  expect_bad_input({"fuzz", "--replay", "bad.tenet"}, "bad.tenet:1:1: error: there is no setting");
  for (const std::string start : {"", "\xef\xbb\xbf", "# why\r", "\r\n"}) {
    write("gpu.tenet", start + "#: backend ptx\r\ninput x: i32[5]\noutput y = -x\n");
    EXPECT_EQ(tenet({"fuzz", "--replay", "gpu.tenet"}).status, 4) << start;
  }
  EXPECT_EQ(tenet({"fuzz", "--replay", "gpu.tenet", "--backend", "llvm"}).status, 0);
}

}  // namespace
}  // namespace tenet
