// `--explain`, `--no-fusion`, `--validate`, the passes as stages, and linking.

#include "tests/api/cli/harness.h"

namespace tenet::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class ScheduleCommands : public CommandTest {
 protected:
  ScheduleCommands() {
    write("norm.tenet",
          "input x: f32[64, 12] = reshape(iota(f32, 768), [64, 12])\n"
          "output y = x / reshape(sum(x * x, [1]), [64, 1])\n");
  }
};

TEST_F(ScheduleCommands, EmitsAPassOfTheSchedule) {
  const auto emitted = [&](const char* stage) {
    return tenet({"compile", "norm.tenet", "--threads", "2", "--emit", stage}).out;
  };
  EXPECT_THAT(emitted("analyze-ranges"),
              AllOf(HasSubstr("t0 = sum("), HasSubstr("output \"buffer 0\" = t0")));
  EXPECT_THAT(emitted("apply-ranges"), HasSubstr("buffer(global, 0, f32[64])"));
  EXPECT_THAT(emitted("clean-up"), AllOf(HasSubstr("fold(dot"), Not(HasSubstr("f32[64])"))));
  EXPECT_EQ(emitted("order-writes"), emitted("kernel-graph"));
}

TEST_F(ScheduleCommands, ExplainsWhatWasFusedAndWhatWasNot) {
  const Outcome outcome = tenet({"compile", "norm.tenet", "--explain", "--threads", "2", "--math", "exact",
                                 "--no-fusion", "row", "--json", "r.json"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("yes mul f32[64, 12] into sum f32[64]: each element is used once"),
                                 HasSubstr("no  sum of f32 over [12]: it needs `--math default`"),
                                 HasSubstr("it has no rule yet")));
  const nlohmann::json row = {{"class", "row"},
                              {"happened", false},
                              {"subject", "sum f32[64] into div f32[64, 12]"},
                              {"reason", "the target does not run this class whole"},
                              {"count", 1},
                              {"nodes", nlohmann::json::array()}};
  EXPECT_THAT(report("r.json")["fusions"], ::testing::Contains(row));
}

TEST_F(ScheduleCommands, ValidationCountsObligationsByKind) {
  const Outcome outcome = tenet({"run", "norm.tenet", "--validate", "--json", "r.json"});
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  const nlohmann::json validation = report("r.json")["validation"];
  EXPECT_EQ(validation["unknown"], 0);
  EXPECT_EQ(validation["refuted"], 0);
  int64_t total = 0;
  for (const auto& [kind, counts] : validation["kinds"].items()) total += counts["proved"].get<int64_t>();
  EXPECT_EQ(validation["proved"], total);
  for (const char* kind :
       {"firing", "schedule", "action", "reduction", "bounds", "overflow", "coverage", "order"})
    EXPECT_GT(validation["kinds"][kind]["proved"], 0) << kind;

  // The cache is warm now, and must not stand in for the passes.
  tenet({"run", "norm.tenet", "--validate", "--json", "again.json"});
  EXPECT_EQ(report("again.json")["validation"]["kinds"], validation["kinds"]);
}

TEST_F(ScheduleCommands, APrintedStageIsKeptApartFromWhatIsSaidOfIt) {
  const Outcome outcome = tenet({"compile", "norm.tenet", "--emit", "tensor", "--validate", "--explain"});
  EXPECT_EQ(outcome.out, tenet({"compile", "norm.tenet", "--emit", "tensor"}).out);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("0 refuted"), HasSubstr("prologue: ")));
}

TEST_F(ScheduleCommands, RefusesWhatItCannotDo) {
  expect_bad_input({"compile", "norm.tenet"}, "--emit STAGE, --standalone PATH, --explain or --validate");
  expect_bad_input({"run", "norm.tenet", "--no-fusion", "rows"}, "did you mean `row`?");
  expect_bad_input({"run", "norm.tenet", "--validate", "--backend", "eval"}, "runs a program as written");
  write("lowered.tenet", "input a: i32[4]\ninput b: u64[2]\noutput p = 7 // a\noutput q = threefry(b, b)\n");
  const Outcome outcome = tenet(
      {"compile", "lowered.tenet", "--emit", "linear", "--disable", "lowering.*", "--disable", "random.*"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("`floordiv` on i32"), HasSubstr("`threefry` on u64")));
}

}  // namespace
}  // namespace tenet::testing
