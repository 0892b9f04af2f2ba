// The command's own part. tests/api/python/test_optimize.py tests what the optimiser does.

#include "tests/api/cli/models/onnx_fixture.h"

namespace tenet::testing {
namespace {

using ::testing::HasSubstr;

TEST_F(Onnx, OptimizeWritesAModelAndAReport) {
  save("g (float[n] x) => (float[n] y) { a = Relu(x) y = Relu(a) }");
  EXPECT_THAT(output_of({"optimize", "m.onnx", "-o", "o.onnx", "--json=r.json"}), HasSubstr("nodes: 2 -> 1"));
  EXPECT_EQ(report("r.json")["rules"]["graph.relu_twice"], 1);
  EXPECT_EQ(report("r.json")["check"]["outcome"], "agrees");
  EXPECT_THAT(output_of({"info", "o.onnx"}), HasSubstr("1 Relu"));
  expect_bad_input({"optimize", "m.onnx", "-o", "m.onnx"}, "overwrite");
}

TEST_F(Onnx, OptimizeWritesNothingAfterAFalseRuleOrAFailedCheck) {
  save("g (float[2] x) => (float[2] y) <float[2] k = {1e8, 2e8}> { a = Add(x, k) y = Sub(a, k) }");
  write("false.rules", "table mine for f32\nr: relu(t) => t");
  EXPECT_EQ(tenet({"optimize", "m.onnx", "-o", "out/o.onnx", "--rules=false.rules"}).status, 1);
  EXPECT_EQ(tenet({"optimize", "m.onnx", "-o", "out/o.onnx", "--math=fast"}).status, 1);
  EXPECT_FALSE(std::filesystem::exists(path("out/o.onnx")));
}

}  // namespace
}  // namespace tenet::testing
