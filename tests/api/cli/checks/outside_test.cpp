// `tenet fuzz --exec`, and the stand-alone C of `tenet compile`.

#include "ir/core/arg.h"
#include "support/process.h"
#include "support/source.h"
#include "tests/api/cli/harness.h"
#include "tests/support/effort.h"

namespace tenet {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class Outside : public testing::CommandTest {
 protected:
  static std::string compiler(const char* mode = "") {
    return fmt::format("'{}' '{}' {}", PYTHON_BINARY, in_repository("tests/api/cli/outside_compiler.py"),
                       mode);
  }

  /// Says `ready`, and then does this for each case.
  testing::Outcome with_answer(const std::string& action) const {
    return tenet({"fuzz", "--cases", "2", "--no-shrink", "--timeout", "2", "--json", "r.json", "--exec",
                  fmt::format("read hello; echo ready; while read folder; do {}; done", action)});
  }
};

TEST_F(Outside, OnnxsOwnEvaluatorAgreesOnEveryModel) {
  const testing::Outcome outcome =
      tenet({"fuzz", "--exec", compiler(), "--cases", testing::effort("100", "2000")});
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(outcome.out, ::testing::Not(HasSubstr("unsupported")));
}

TEST_F(Outside, AWrongAnswerIsShrunkReportedAndReplayed) {
  const testing::Outcome outcome =
      tenet({"fuzz", "--exec", compiler("wrong"), "--max-failures", "1", "--jobs", "1", "--output-dir",
             "found", "--json", "r.json", "--junit", "r.xml"});
  EXPECT_EQ(outcome.status, 1) << outcome.err;
  const nlohmann::json failure = report("r.json").at("failures").at(0);
  EXPECT_EQ(failure.at("ops"), 1);
  EXPECT_THAT(read_file(path("r.xml")), AllOf(HasSubstr(R"(failures="1")"), HasSubstr("output y = min(")));
  const std::string file = fmt::format("found/seed-0-case-{}.tenet", failure.at("case").get<int>());
  EXPECT_EQ(tenet({"fuzz", "--replay", file, "--exec", compiler("wrong")}).status, 1);
  EXPECT_EQ(tenet({"fuzz", "--replay", file, "--exec", compiler()}).status, 0);
  EXPECT_EQ(tenet({"fuzz", "--replay", file}).status, 0);
}

TEST_F(Outside, AnInterruptLeavesTheFindingsInTheReport) {
  const testing::Outcome outcome = tenet({"fuzz", "--exec", compiler("interrupt"), "--cases", "100000",
                                          "--jobs", "1", "--output-dir", "found", "--json", "r.json"});
  EXPECT_EQ(outcome.status, 1) << outcome.err;
  EXPECT_EQ(report("r.json").at("interrupted"), true);
  EXPECT_THAT(report("r.json").at("failures").at(0).at("reproducer").get<std::string>(), HasSubstr("min("));
}

TEST_F(Outside, EachWayOfFailingHasItsKind) {
  for (const auto& [action, kind] : {std::pair("exit 3", "crash"), std::pair("read never", "hang"),
                                     std::pair("echo error no", "error"), std::pair("echo ok", "error")}) {
    EXPECT_EQ(with_answer(action).status, 1) << action;
    EXPECT_EQ(report("r.json").at("failures").at(1).at("kind"), kind) << action;
  }
}

TEST_F(Outside, ACommandThatJudgesNothingDoesNotPass) {
  EXPECT_EQ(with_answer("echo unsupported").status, 3);
  const std::string copies =
      R"(read hello; echo ready; read at; cp "$at"/inputs/x.npy "$at"/outputs/y.npy; echo ok; read end)";
  write("huge.tenet", "input x: f32[1] = [1e30]\noutput y = x * 1e-31 * x\n");
  EXPECT_EQ(tenet({"fuzz", "--replay", "huge.tenet", "--exec", copies, "--json", "r.json"}).status, 3);
  EXPECT_EQ(report("r.json").at("unjudged"), 1);
  EXPECT_EQ(report("r.json").at("unjudged_elements"), 1);
  EXPECT_EQ(with_answer("echo maybe").status, 4);
  const testing::Outcome outcome = tenet({"fuzz", "--exec", "no-such-program"});
  EXPECT_EQ(outcome.status, 4);
  EXPECT_THAT(outcome.err, HasSubstr("did not answer `hello`"));
}

TEST_F(Outside, AStandaloneModelBuildsWithOnlyACCompiler) {
  write("total.tenet",
        "dim n: 1..8\nstate sum_so_far: i32[]\ninput x: i32[n]\noutput sum_so_far = sum_so_far + sum(x)\n");
  ASSERT_EQ(tenet({"compile", "total.tenet", "--standalone", "out/total"}).status, 0);
  write("main.c", R"(#include <stdio.h>
#include "out/total.h"
int main(void) {
  total_model* model = total_create();
  int32_t x[] = {1, 2, 3}, sum = 0;
  for (int n = 3; n >= 0; --n) {
    const int status = total_run(model, n, NULL, x, &sum);
    printf("%d %d, ", status, sum);
  }
  total_destroy(model);
})");
  const Finished built = run_program(Names{"cc", "-std=c11", "-Wall", "-Wextra", "-Werror", "-pedantic",
                                           path("main.c"), path("out/total.c"), "-o", path("main"), "-lm"});
  ASSERT_TRUE(built.succeeded()) << built.output;
  EXPECT_EQ(run_program(Names{path("main")}).output, "0 6, 0 9, 0 10, 1 10, ");
}

}  // namespace
}  // namespace tenet
