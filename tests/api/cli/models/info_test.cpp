// `tenet info`, and `--random-inputs`: the first things that a person does with a model.

#include "front/formats/npy.h"
#include "front/formats/tensor_file.h"
#include "tests/api/cli/file_fixture.h"

namespace tenet::testing {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::HasSubstr;

class FirstLook : public FileTest {
 protected:
  /// `graph` is in ONNX's text syntax.
  void write_onnx(const std::string& name, const std::string& graph) const {
    python(fmt::format(R"(import onnx, onnx.parser
onnx.save(onnx.parser.parse_model("""<ir_version: 9, opset_import: ["" : 20]> {}"""), "{}"))",
                       graph, name));
  }

  Array written(const std::string& name) const { return load_tensor(path("out/" + name + ".npy")); }
};

TEST_F(FirstLook, InfoDescribesAnOnnxModel) {
  write_onnx("m.onnx", R"(g (float[batch, 3] x) => (float[batch, 2] y) <float[3, 2] w = {1, 2, 3, 4, 5, 6}>
      { a = Relu(x) b = MatMul(a, w) y = Relu(b) })");
  EXPECT_EQ(output_of({"info", "m.onnx", "--dim", "batch=4", "--json", "r.json"}), R"(format: ONNX, opset 20
inputs:
  x: f32[batch, 3]
outputs, with batch = 4:
  y: f32[4, 2]
operators:
  2 Relu
  1 MatMul
weights: 24 bytes in 1 tensor (6 elements)
)");
  EXPECT_EQ(report("r.json"), json::parse(R"({"format": 1, "opset": 20,
      "inputs": [{"name": "x", "dtype": "f32", "shape": ["batch", 3], "optional": false}],
      "outputs": [{"name": "y", "dtype": "f32", "shape": [4, 2]}], "dims": [], "sizes": {"batch": 4},
      "operators": {"MatMul": 1, "Relu": 2}, "weights": {"tensors": 1, "elements": 6, "bytes": 24},
      "unsupported": [], "import_error": null})"));
  expect_bad_input({"info", "m.onnx", "--dim", "length=4"}, "no dimension \"length\"");
  expect_bad_input({"run", "m.onnx", "--dim", "bacth=4"}, "did you mean `batch`?");
  expect_bad_input({"info", "absent.onnx"}, "cannot read it");
}

TEST_F(FirstLook, InfoDescribesAModelThatCannotBeImported) {
  write_onnx("exotic.onnx", "g (float[?] x) => (float y) { y = my.Invention(x) }");
  EXPECT_THAT(
      output_of({"info", "exotic.onnx", "--json", "r.json"}),
      AllOf(HasSubstr("x: f32[?]\noutputs:\n  y\n"), HasSubstr("unsupported:\n  the operator my.Invention")));
  EXPECT_EQ(report("r.json")["outputs"][0]["shape"], nullptr);
  EXPECT_EQ(report("r.json")["unsupported"].size(), 1);

  write_onnx("clash.onnx", "g (float[2] a, float[3] b) => (float[2] y) { y = Add(a, b) }");
  EXPECT_THAT(output_of({"info", "clash.onnx"}), HasSubstr("the outputs' types are not known: "));
}

TEST_F(FirstLook, InfoDescribesATenetFile) {
  write("m.tenet", "dim n: 2..8\ninput x: f32[n, 2]\ninput w: f32[2] = [1, 2]\noutput y = sum(x * w, [1])\n");
  EXPECT_THAT(
      output_of({"info", "m.tenet", "--json", "r.json"}),
      HasSubstr(
          "dims:\n  n: 2..8\ninputs:\n  x: f32[n, 2]\n  w: f32[2] (optional)\noutputs:\n  y: f32[n]\n"));
  const json summary = report("r.json");
  EXPECT_EQ(summary["operators"]["sum"], 1);
  EXPECT_EQ(summary["weights"]["bytes"], 8);
  EXPECT_EQ(summary["dims"], json::parse(R"([{"name": "n", "least": 2, "greatest": 8}])"));
}

TEST_F(FirstLook, RandomInputsAreSeededAndSmall) {
  write("m.tenet",
        "input x: f16[200]\ninput ids: i64[200]\ninput w: i8[1] = [7]\n"
        "output values = x\noutput indices = ids\noutput kept = w\n");
  const auto run = [&](const char* flag) {
    output_of({"run", "m.tenet", "--random-inputs", "--backend=eval", "--output-dir=out", flag});
  };
  run("--seed=0");
  const Array values = written("values");
  const Array indices = written("indices");
  std::set<double> floats;
  std::set<uint64_t> integers;
  for (int64_t i = 0; i < values.size(); ++i) {
    floats.insert(values.at(i).as_double());
    integers.insert(indices.at(i).bits());
  }
  EXPECT_THAT(*floats.begin(), ::testing::DoubleNear(-0.9, 0.1001));
  EXPECT_THAT(*floats.rbegin(), ::testing::DoubleNear(0.9, 0.1001));
  EXPECT_THAT(integers, ::testing::ElementsAre(0, 1));
  EXPECT_EQ(written("kept").at(0).bits(), 7);

  write("x.npy", encode_npy(Array(DType::F16, {200})));
  run("--input=x=x.npy");
  EXPECT_TRUE(written("values") == Array(DType::F16, {200}));
  EXPECT_TRUE(written("indices") == indices);
  run("--seed=1");
  EXPECT_FALSE(written("indices") == indices);
  expect_bad_input({"run", "m.tenet", "--seed=1"}, "--random-inputs");
}

TEST_F(FirstLook, RandomInputsSayWhichSizesTheyAssume) {
  write_onnx("m.onnx", "g (float[batch, n, ?] a, float[n, 1] b) => (float[batch, n, ?] y) { y = Add(a, b) }");
  write("b.npy", encode_npy(Array(DType::F32, {5, 1})));
  const Outcome assumed = tenet({"run", "m.onnx", "--random-inputs", "--input=b=b.npy", "--check"});
  EXPECT_THAT(assumed.out, HasSubstr("y: f32[1, 5, 1]"));
  EXPECT_EQ(assumed.err,
            "note: --random-inputs takes batch as 1\nnote: --random-inputs takes axis 2 of a as 1\n");
  EXPECT_THAT(output_of({"run", "m.onnx", "--random-inputs", "--dim=batch=2", "--dim=n=3..9"}),
              HasSubstr("y: f32[2, 3, 1]"));
  EXPECT_THAT(output_of({"compile", "m.onnx", "--random-inputs", "--emit=tensor"}),
              HasSubstr("a: f32[1, 1, 1]"));
  EXPECT_THAT(output_of({"bench", "m.onnx", "--random-inputs", "--runs=1"}), HasSubstr("steady"));
}

TEST_F(FirstLook, RandomInputsKeepWithinTheDimsOfATenetFile) {
  write("m.tenet",
        "dim n: 2..8\ndim k: 0..9 = 4\ndim step: 0..9\ninput a: f32[2 * n + 1]\ninput b: f32[n, k]\n"
        "output y = b + sum(a)\noutput at = step\n");
  write("a.npy", encode_npy(Array(DType::F32, {7})));
  const Outcome assumed = tenet({"run", "m.tenet", "--random-inputs"});
  EXPECT_THAT(assumed.out, AllOf(HasSubstr("y: f32[2, 4]"), HasSubstr("at: i64[] = [1]")));
  EXPECT_EQ(assumed.err, "note: --random-inputs takes n as 2\nnote: --random-inputs takes step as 1\n");
  EXPECT_THAT(output_of({"run", "m.tenet", "--random-inputs", "--input=a=a.npy", "--dim=k=6"}),
              HasSubstr("y: f32[3, 6]"));
  expect_bad_input({"run", "m.tenet", "--random-inputs", "--dim=n=9"}, "`n`");
}

}  // namespace
}  // namespace tenet::testing
