// tests/api/viewer/ opens the page in a browser.

#include "tests/api/cli/file_fixture.h"

namespace tenet::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;
using View = FileTest;

TEST_F(View, ValidatesAsCompileDoes) {
  const std::string model = in_repository("examples/momentum.tenet");
  EXPECT_THAT(output_of({"view", model, "--seed", "3", "--json", "view.json"}), HasSubstr("trace.html: "));
  EXPECT_THAT(read_file(path("trace.html")), StartsWith("<!doctype html>"));
  output_of({"compile", model, "--validate", "--json", "compile.json"});
  EXPECT_EQ(report("view.json")["validation"]["kinds"], report("compile.json")["validation"]["kinds"]);
}

TEST_F(View, ShowsCodeThatThisMachineCannotRun) {
  write("m.tenet", "input x: f32[4]\noutput y = -x\n");
  output_of({"view", "m.tenet", "--cpu", "neon", "--no-run", "--no-validate", "--json", "view.json"});
  EXPECT_EQ(report("view.json")["kernels"], 1);
  EXPECT_FALSE(report("view.json").contains("validation"));
}

TEST_F(View, RefusesWhatWouldLoseAFileOrShowNothing) {
  write("m.tenet", "input x: f32[4]\noutput y = -x\n");
  expect_bad_input({"view", "m.tenet", "-o", "m.tenet"}, "would be overwritten");
  expect_bad_input({"view", "m.tenet", "-o", "same", "--json", "./same"}, "the same file");
  expect_bad_input({"view", "m.tenet", "--backend", "eval"}, "runs a program as written");
  expect_bad_input({"view", "absent.tenet"}, "absent.tenet");
  EXPECT_FALSE(std::filesystem::exists(path("trace.html")));
}

TEST_F(View, EmitsDotAtEachStageThatIsAGraph) {
  const std::string model = in_repository("examples/softmax.tenet");
  EXPECT_THAT(output_of({"compile", model, "--emit", "dot"}), HasSubstr("exp(a)"));
  for (const std::string stage : {"dot:apply-ranges", "dot:kernel-graph", "dot:optimized"}) {
    const std::string dot = output_of({"compile", model, "--emit", stage});
    EXPECT_THAT(dot, HasSubstr(R"(label="kernel\n)")) << stage;
    EXPECT_THAT(dot, Not(HasSubstr("exp(a)"))) << stage;
  }
  expect_bad_input({"compile", model, "--emit", "dot:linear"}, "dot:linear");
  write("m.tenet", "input x: f32[4]\noutput y = -shard(x, [0, 1], 0)\n");
  expect_bad_input({"compile", "m.tenet", "--emit", "dot:optimized"}, "only as far as `place-on-devices`");
}

}  // namespace
}  // namespace tenet::testing
