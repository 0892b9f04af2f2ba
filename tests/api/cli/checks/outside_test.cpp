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
    return tenet({"fuzz", "--cases", "2", "--no-shrink", "--timeout", "2", "--json", "r.json", "--jobs", "1",
                  "--exec", fmt::format("read hello; echo ready; while read folder; do {}; done", action)});
  }
};

TEST_F(Outside, OnnxsOwnEvaluatorAgreesOnEveryProgram) {
  const testing::Outcome outcome = tenet(
      {"fuzz", "--exec", compiler(), "--programs=primitives", "--cases", testing::effort("100", "2000")});
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(outcome.out, ::testing::Not(HasSubstr("unsupported")));
}

TEST_F(Outside, AWrongAnswerIsShrunkReportedAndReplayed) {
  const testing::Outcome outcome =
      tenet({"fuzz", "--exec", compiler("wrong"), "--programs=primitives", "--max-failures", "1", "--jobs",
             "1", "--output-dir", "found", "--json", "r.json", "--junit", "r.xml"});
  EXPECT_EQ(outcome.status, 1) << outcome.err;
  const nlohmann::json failure = report("r.json").at("failures").at(0);
  EXPECT_EQ(failure.at("ops"), 1);
  EXPECT_THAT(read_file(path("r.xml")), AllOf(HasSubstr(R"(failures="1")"), HasSubstr("output y = min(")));
  const std::string file = fmt::format("found/seed-0-case-{}.tenet", failure.at("case").get<int>());
  EXPECT_EQ(tenet({"fuzz", "--replay", file, "--exec", compiler("wrong")}).status, 1);
  EXPECT_EQ(tenet({"fuzz", "--replay", file, "--exec", compiler()}).status, 0);
  EXPECT_EQ(tenet({"fuzz", "--replay", file}).status, 0);
}

TEST_F(Outside, AModelIsShrunkToItsOperatorAndReportedWithoutTenet) {
  const auto campaign = [&](Names flags) {
    flags.insert(flags.begin(),
                 {"fuzz", "--exec", compiler("wrong"), "--operators", "Min,MatMul,Add,Transpose", "--types",
                  "f32", "--cases", "8", "--jobs", "1", "--json", "r.json"});
    return tenet(flags).status;
  };
  ASSERT_EQ(campaign({"--output-dir", "found"}), 1);
  const nlohmann::json failure = report("r.json").at("failures").at(0);
  EXPECT_EQ(failure.at("group"), "mismatch in the outside command: Min");
  EXPECT_EQ(report("r.json").at("coverage").at("ops").size(), 4);
  const std::string stem = path(fmt::format("found/seed-0-case-{}", failure.at("case").get<int>()));
  EXPECT_EQ(tenet({"fuzz", "--replay", stem + ".tenet", "--exec", compiler("wrong")}).status, 1);
  EXPECT_EQ(tenet({"fuzz", "--replay", stem + ".tenet", "--exec", compiler()}).status, 0);

  const Names script = {PYTHON_BINARY, stem + "/reproduce.py"};
  EXPECT_THAT(run_program(script).output, HasSubstr("Mismatched elements"));
  std::string mended = read_file(script[1]);
  write_file(script[1], mended.erase(mended.find(" wrong"), 6));
  EXPECT_EQ(run_program(script).output, "the outputs are right\n");

  write("known.txt", "# reported\nmismatch in *: Min\n");
  EXPECT_EQ(campaign({"--known", "known.txt"}), 0);
  EXPECT_GT(report("r.json").at("known"), 0);
}

TEST_F(Outside, AToleranceExcusesASmallError) {
  const std::string copies =
      R"(read hello; echo ready; while read at; do cp "$at"/inputs/x.npy "$at"/outputs/y.npy; echo ok; done)";
  write("near.tenet", "input x: f32[1] = [3]\noutput y = x * 1.001\n");
  EXPECT_EQ(tenet({"fuzz", "--replay", "near.tenet", "--exec", copies}).status, 1);
  EXPECT_EQ(tenet({"fuzz", "--replay", "near.tenet", "--exec", copies, "--tolerance", "0.01"}).status, 0);
  expect_bad_input({"fuzz", "--tolerance", "0.01"}, "need a command");
  expect_bad_input({"fuzz", "--operators", "Conv"}, "--programs models");
  expect_bad_input({"fuzz", "--programs", "models", "--operators", "Cnov"}, "did you mean");
}

TEST_F(Outside, AnOptimiserIsJudgedByEquiv) {
  const auto campaign = [&](const char* mode) {
    const std::string command =
        fmt::format("'{}' '{}' {}", PYTHON_BINARY, in_repository("tests/api/cli/outside_optimizer.py"), mode);
    return tenet({"fuzz", "--optimizer", command, "--operators", "Relu,Neg", "--cases", "20", "--jobs", "1",
                  "--max-failures", "1", "--json", "r.json"})
        .status;
  };
  EXPECT_EQ(campaign(""), 0);
  EXPECT_EQ(report("r.json").at("unjudged"), 0);
  ASSERT_EQ(campaign("wrong"), 1);
  EXPECT_EQ(report("r.json").at("failures").at(0).at("group"), "mismatch in the outside command: Neg");
  EXPECT_EQ(report("r.json").at("failures").at(0).at("ops"), 2);
}

TEST_F(Outside, AnInterruptLeavesTheFindingsInTheReport) {
  const testing::Outcome outcome =
      tenet({"fuzz", "--exec", compiler("interrupt"), "--programs=primitives", "--cases", "100000", "--jobs",
             "1", "--output-dir", "found", "--json", "r.json"});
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

TEST_F(Outside, ACrashIsNotBlamedOnACaseThatPassesAlone) {
  const std::string dies_once = "if [ -e died ]; then echo unsupported; else touch died; exit 3; fi";
  EXPECT_EQ(with_answer(dies_once).status, 1);
  const nlohmann::json failure = report("r.json").at("failures").at(0);
  EXPECT_EQ(failure.at("group"), "crash in the outside command, after earlier cases");
  EXPECT_THAT(failure.at("message").get<std::string>(), HasSubstr("passes alone"));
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
