#include "support/source.h"
#include "tests/api/cli/harness.h"

namespace tenet::testing {
namespace {

using ::testing::HasSubstr;

class EquivCommand : public CommandTest {
 protected:
  Outcome compare(std::string_view first, std::string_view second,
                  std::vector<std::string> flags = {}) const {
    write("a.tenet", first);
    write("b.tenet", second);
    flags.insert(flags.begin(), {"equiv", "a.tenet", "b.tenet"});
    return tenet(flags);
  }
};

TEST_F(EquivCommand, ProvesAndWritesItsObligations) {
  const Outcome outcome =
      compare("input x: f32[4]\noutput y = x * 2\n", "input x: f32[4]\noutput y = x + x\n",
              {"--smt-lib", "smt", "--json", "report.json"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.out, "proved: y\n");
  EXPECT_EQ(report("report.json")["verdict"], "proved");
  EXPECT_THAT(read_file(path("smt/1.smt2")), HasSubstr("(check-sat)"));
}

TEST_F(EquivCommand, ItsCounterexampleCanBeRun) {
  const Outcome outcome =
      compare("input x: i32[1]\noutput y = x\n", "input x: i32[1]\noutput y = x * 2 // 2\n",
              {"--output-dir", "found", "--json", "report.json"});
  ASSERT_EQ(outcome.status, 1) << outcome.err;
  const nlohmann::json found = report("report.json")["counterexample"];
  EXPECT_NE(found["first"], found["second"]);
  EXPECT_EQ(found["inputs"][0]["file"], "x.npy");
  EXPECT_THAT(tenet({"run", "b.tenet", "--input", "x=found/x.npy"}).out,
              HasSubstr("[" + found["second"].get<std::string>() + "]"));
}

TEST_F(EquivCommand, EachReportSaysWhereTheProgramsPart) {
  const std::string head = "input x: f32[4]\noutput same = -x\noutput y = exp(x) ";
  const Outcome outcome =
      compare(head + "+ 1\n", head + "* 2\n", {"--json", "r.json", "--junit", "r.xml", "--sarif", "r.sarif"});
  ASSERT_EQ(outcome.status, 1) << outcome.err;
  const std::string place = "they part at the `add` in a.tenet and the `mul` in b.tenet";
  EXPECT_THAT(outcome.out, HasSubstr(place));
  const nlohmann::json output = report("r.json")["outputs"][1];
  EXPECT_EQ(output["parting"]["second"]["op"], "mul");
  EXPECT_GT(output["largest_difference"], 0);
  EXPECT_THAT(read_file(path("r.xml")),
              ::testing::AllOf(HasSubstr(R"(tests="2" failures="1")"), HasSubstr(place)));
  const nlohmann::json findings = nlohmann::json::parse(read_file(path("r.sarif")))["runs"][0]["results"];
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "b.tenet");
}

TEST_F(EquivCommand, UnknownIsNotSuccess) {
  const Outcome outcome =
      compare("input x: f32[4]\noutput y = max(exp(x), -1)\n", "input x: f32[4]\noutput y = exp(x)\n");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.out, HasSubstr("unknown: y: the proof stops at"));
}

TEST_F(EquivCommand, SymbolicSizesAreCoveredUnlessTheyAreFixed) {
  const std::string head = "dim n: 1..64\ninput x: i32[n]\n";
  const std::string reversed = head + "output y = flip(x, [true])\n";
  EXPECT_EQ(compare(reversed, head + "output y = -flip(-x, [true])\n").status, 0);
  EXPECT_EQ(compare(reversed, head + "output y = x\n").status, 1);
  EXPECT_EQ(compare(reversed, "input x: i32[1]\noutput y = x\n", {"--dim", "n=1"}).status, 0);
  EXPECT_EQ(compare(reversed, "input x: i32[1]\noutput y = x\n").status, 1);
}

TEST_F(EquivCommand, ProgramsThatCannotBeMatchedAreBadInput) {
  write("a.tenet", "input x: f32[2] = [1, 2]\ninput p: f32\noutput y = x\n");
  const auto expect_refusal = [&](std::string_view text, const std::string& complaint) {
    write("b.tenet", text);
    expect_bad_input({"equiv", "a.tenet", "b.tenet"}, complaint);
  };
  expect_refusal("input z: f32[2]\noutput y = z\n",
                 "only the first program has `p` and only the second has `z`");
  expect_refusal("input x: f32[2]\noutput z = x\n", "outputs are matched by name");
  expect_refusal("input x: f32[3]\noutput y = x\n", "`x` is an input of f32[2] in the first program");
  expect_refusal("input x: f32[2]\ninput p: i32\noutput y = x\n", "`p` is an input of f32[] in the first");
  expect_bad_input({"equiv", "a.tenet", "a.tenet", "--dim", "n=1"}, "neither program has a dimension");
  expect_bad_input({"equiv", "a.tenet", "a.tenet", "--timeout", "0"}, "--timeout");
  expect_bad_input({"equiv", "a.tenet", "missing.onnx"}, "missing.onnx");
}

}  // namespace
}  // namespace tenet::testing
