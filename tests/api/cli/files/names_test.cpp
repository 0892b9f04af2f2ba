// A model's names stay data, whatever they hold.

#include "tests/api/cli/file_fixture.h"

namespace tenet::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

/// It would close a comment, a string or a tag in each language that Tenet writes, and then start a line.
constexpr std::string_view kAwkward = R"(../*/ \" | ]]> <b> & \\\x0d\x0aMARK(\x1b[2J\xff\x00)";

class AwkwardNames : public FileTest {
 protected:
  AwkwardNames() {
    write("m.tenet", program("* 2"));
    write("other.tenet", program("<< 1"));
  }

  static std::string program(std::string_view doubling) {
    return fmt::format(R"(dim "n{0}": 1..8 = 2
dim t: 1..8 = 1
input "x{0}": i32["n{0}", t] = [[1], [2]]
output "{0}" = "x{0}" {1}
)",
                       kAwkward, doubling);
  }
};

TEST_F(AwkwardNames, NoneReachesAKernel) {
  for (const char* backend : {"llvm", "c", "cuda", "ptx"}) {
    Arguments arguments = {"compile", "m.tenet", "--emit=source", "--backend", backend};
    if (backend == std::string("cuda") || backend == std::string("ptx"))
      arguments.emplace_back("--arch=sm_80");
    const Outcome outcome = tenet(arguments, {"PATH=" + std::string(std::getenv("PATH"))});
    EXPECT_THAT(outcome.out, AllOf(HasSubstr("kernel0"), Not(HasSubstr("MARK")))) << backend << outcome.err;
  }
}

TEST_F(AwkwardNames, StandAloneCHoldsThemAsPlainWords) {
  output_of({"compile", "m.tenet", "--standalone=model"});
  EXPECT_THAT(read_file(path("model.h")) + read_file(path("model.c")),
              AllOf(HasSubstr("_MARK_"), Not(HasSubstr("MARK("))));
  const Outcome compiled = shell("cc -std=c11 -pedantic-errors -fsyntax-only model.c");
  EXPECT_EQ(compiled.status, 0) << compiled.err;
  expect_bad_input({"compile", "m.tenet", "--standalone=a\"b"}, "cannot name a model in C");
}

TEST_F(AwkwardNames, PrintedTextReadsBackAsTheSameProgram) {
  const std::string printed = output_of({"compile", "m.tenet", "--emit=tensor"});
  EXPECT_THAT(printed, Not(HasSubstr("\nMARK")));
  write("printed.tenet", printed);
  EXPECT_EQ(output_of({"compile", "printed.tenet", "--emit=tensor"}), printed);
  EXPECT_THAT(output_of({"compile", "m.tenet", "--emit=linear"}), Not(HasSubstr("\nMARK")));
}

TEST_F(AwkwardNames, NoneReachesSmtLib) {
  write("other.tenet", program("* 2 ^ 5 ^ 6 ^ 3"));
  output_of({"equiv", "m.tenet", "other.tenet", "--smt-lib=smt"});
  ASSERT_FALSE(files_in("smt").empty());
  for (const std::string& file : files_in("smt"))
    EXPECT_THAT(read_file(path("smt/" + file)), Not(HasSubstr("MARK")));
}

TEST_F(AwkwardNames, ResultsShowThemEscapedAndFilesStayInTheirFolder) {
  for (const Arguments& arguments :
       {Arguments{"run", "m.tenet", "--check", "--output-dir=in/out", "--json=r.json"},
        {"info", "m.tenet"},
        {"equiv", "m.tenet", "other.tenet"}}) {
    EXPECT_THAT(output_of(arguments), AllOf(HasSubstr("\\nMARK"), Not(HasSubstr("\x1b"))));
  }
  EXPECT_THAT(files_in("in"), ::testing::ElementsAre("out"));
  EXPECT_THAT(files_in("in/out"),
              ::testing::ElementsAre(report("r.json")["outputs"][0]["file"].get<std::string>()));
}

TEST_F(AwkwardNames, AnOutsideCommandIsGivenNoneThatIsAPath) {
  write("up.tenet", "input \"../../x\": f32[1] = [1]\noutput y = -\"../../x\"\n");
  expect_bad_input({"fuzz", "--replay", "up.tenet", "--exec", "true"}, "which \"../../x\" cannot be");
}

TEST_F(AwkwardNames, AFilesNameCannotAddToAReportOrAScript) {
  const std::string stem = "a\"><b>&\x1b\xff\n(MARK)";
  write(stem + ".rules", "table mine for u8\nwraps: x + 200 < 200 => false\n");
  EXPECT_EQ(
      tenet({"prove", stem + ".rules", "--junit=prove.xml", "--smt-lib=smt", "--markdown=list.md"}).status,
      1);
  ASSERT_FALSE(files_in("smt").empty());
  for (const std::string& file : files_in("smt"))
    EXPECT_THAT(read_file(path("smt/" + file)), Not(HasSubstr("\n(MARK")));
  EXPECT_THAT(read_file(path("list.md")), Not(HasSubstr("<b>")));

  write(stem + ".tenet", "input \"<b>\": f32[1] = [1]\noutput \"]]><b>\" = -\"<b>\"\n");
  const char* failing = "read hello; echo ready; while read folder; do echo error; done";
  EXPECT_EQ(tenet({"fuzz", "--replay", stem + ".tenet", "--exec", failing, "--junit=fuzz.xml"}).status, 1);
  python(R"(
from xml.etree import ElementTree
for file in "prove.xml", "fuzz.xml":
    tags = {element.tag for element in ElementTree.parse(file).iter()}
    assert "failure" in tags and "b" not in tags, tags
)");
}

}  // namespace
}  // namespace tenet::testing
