// Kernels, fusions and errors are named by the model's nodes.

#include <fmt/ranges.h>

#include "tests/api/cli/models/onnx_fixture.h"

namespace tenet::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::UnorderedElementsAre;

class NodeNames : public Onnx {
 protected:
  /// Three layers, of which the last two share a kernel.
  void save_layers(const std::string& first = "one") const {
    save("g (float[8, 16] x) => (float[] y) { [" + first + R"(] a = MatMul(x, u) [act] b = Relu(a)
           [two] c = MatMul(b, v) d = Tanh(c) [three] e = MatMul(d, w) [last] y = Tanh(e) })",
         "",
         "for name, rows in dict(u=16, v=64, w=64).items(): model.graph.initializer.append("
         "onnx.numpy_helper.from_array(np.float32(np.random.rand(rows, 64)), name))");
  }

  /// The names of each entry's nodes, between spaces.
  static Arguments names_in(const nlohmann::json& entries) {
    Arguments lists;
    for (const nlohmann::json& entry : entries) {
      Arguments names;
      for (const nlohmann::json& node : entry["nodes"]) names.push_back(node["name"]);
      lists.push_back(fmt::to_string(fmt::join(names, " ")));
    }
    return lists;
  }

  Arguments explained(const Arguments& flags = {}) const {
    Arguments words = {"compile", "m.onnx", "--explain", "--threads=1", "--json=r.json"};
    words.insert(words.end(), flags.begin(), flags.end());
    output_of(words);
    return names_in(report("r.json")["kernels"]);
  }

  Arguments profiled() const {
    output_of({"bench", "m.onnx", "--random-inputs", "--runs=1", "--profile", "--threads=1",
               "--no-fusion=row", "--json=r.json"});
    return names_in(report("r.json")["profile"]["kernels"]);
  }
};

TEST_F(NodeNames, AProfileHasThemWhateverTheCacheHolds) {
  save_layers();
  for (int attempt = 0; attempt < 2; ++attempt)
    EXPECT_THAT(profiled(), UnorderedElementsAre("one act", "two d three last"));
  save_layers("renamed");
  EXPECT_THAT(profiled(), Contains("renamed act"));
}

TEST_F(NodeNames, ExplainHasThemForKernelsAndFusions) {
  save_layers();
  EXPECT_THAT(output_of({"compile", "m.onnx", "--explain", "--no-fusion=row"}),
              ::testing::AllOf(HasSubstr(R"(_f32_8x64: MatMul, Relu at "one" and 1 more)"),
                               HasSubstr(R"(each element is used once; for Relu at "act")")));
}

TEST_F(NodeNames, TheyOutlastQuantisingAndGradients) {
  save_layers();
  for (const std::string flag : {"--quantize=int8", "--grad"})
    EXPECT_THAT(explained({flag}), Contains(HasSubstr("three"))) << flag;
}

TEST_F(NodeNames, ProducersInsideAKernelAndMergedViewsCount) {
  save(R"(g (float[8, 32] x) => (float[] y) { [soft] a = Softmax(x) [minus] y = Neg(a) })");
  EXPECT_THAT(explained(), ElementsAre("soft minus"));
  save(
      R"(g (float[2, 4, 8] x, float[8, 3] w) => (float[] y) { [flat] a = Flatten<axis = 2>(x) [dot] y = MatMul(a, w) })");
  EXPECT_THAT(explained(), Contains("dot flat"));
}

TEST_F(NodeNames, AFunctionOfTheModelNamesItsCaller) {
  save(R"(g (float[4] x) => (float[] y) { [block] y = my.F(x) }
          <domain: "my", opset_import: ["" : 21]> F (p) => (q) { [inner] q = Exp(p) })");
  EXPECT_THAT(explained(), ElementsAre("block/inner block"));
}

TEST_F(NodeNames, ARefusalHasThem) {
  save("g (int32[4] x, int32[4] n) => (int32[] y) { [rest] y = Mod(x, n) }");
  expect_bad_input({"compile", "m.onnx", "--emit=source", "--disable=lowering.*"},
                   R"((computing i32[4] for Mod at "rest"))");
}

}  // namespace
}  // namespace tenet::testing
