// A program that is written out, as text or as C, means what the original does.

#include "front/onnx/export.h"
#include "tests/api/cli/file_fixture.h"

namespace tenet::testing {
namespace {

class Written : public FileTest {
 protected:
  /// Saves each graph, given in ONNX's text form, as NAME.onnx, and each array as NAME.npy.
  void save(const std::string& graphs, const std::string& arrays) const {
    python("import onnx\nfor name, text in dict(" + graphs + R"().items():
  onnx.save(onnx.parser.parse_model('<ir_version: 10, opset_import: ["" : 18]>' + text), name + '.onnx')
for name, value in dict()" +
           arrays + ").items(): np.save(name, value)");
  }

  /// Writes p.tenet, and gives its text.
  std::string emit(const std::string& model, Arguments flags = {},
                   const std::string& stage = "tensor") const {
    flags.insert(flags.begin(), {"compile", model, "--emit", stage});
    const std::string text = output_of(flags);
    write("p.tenet", text);
    return text;
  }

  static Arguments run(Arguments flags) {
    flags.insert(flags.begin(), {"run", "p.tenet", "--backend=eval"});
    return flags;
  }

  /// Writes the model as m.c, and gives what this body of `main` prints. It has the model as `m`.
  std::string printed_by_c(const std::string& model, const std::string& body) const {
    output_of({"compile", model, "--standalone=m"});
    write("main.c",
          "#include <fenv.h>\n#include <stdio.h>\n#include \"m.h\"\nint main(void) {\n  m_model* m = "
          "m_create();\n" +
              body + "\n  m_destroy(m);\n}\n");
    const Outcome outcome =
        shell("cc -std=c11 -pedantic-errors -Wall -Werror=format main.c m.c -lm 2>log && ./a.out || cat log");
    return outcome.err;
  }
};

TEST_F(Written, AnOnnxModelHoldsBeyondItsSampleOrFails) {
  save(R"x(
    branch='''g(float[3] x) => (float[] y) <float z = {0}> { s = ReduceSum<keepdims = 0>(x) c = Greater(s, z)
      y = If(c)<then_branch = t() => (float[3] a) { a = Add(x, x) }, else_branch = e() => (float[3] b) { b = Neg(x) }> }''',
    count='''g(float[3] x) => (float[] y) <float z = {0}> {
      c = Greater(x, z) [keep] k = Compress(x, c) y = ReduceSum<keepdims = 0>(k) }''',
    axis='g(int64[1] x) => (float[] y) <float[3] w = {1, 2, 3}> { [total] y = ReduceSum(w, x) }',
    index='g(int64[1] x) => (float[] y) <float[3] w = {1, 2, 3}> { [lookup] y = Gather(w, x) }')x",
       "up=np.float32([1, 2, 3]), down=np.float32([-1, -2, -3]), first=np.float32([1, -2, -3]), "
       "last=np.float32([-1, -2, 5]), near=[-1], far=[7]");
  emit("branch.onnx", {"--input=up.npy"});
  EXPECT_EQ(output_of(run({"--input=down.npy"})), "y: f32[3] = [1.0, 2.0, 3.0]\n");
  EXPECT_EQ(output_of(run({"--input=up.npy"})), "y: f32[3] = [2.0, 4.0, 6.0]\n");

  emit("count.onnx", {"--input=first.npy"});
  EXPECT_EQ(output_of(run({"--input=last.npy"})), "y: f32[] = [5.0]\n");
  EXPECT_EQ(output_of(run({"--input=up.npy"})), "y: f32[] = [6.0]\n");

  emit("axis.onnx", {"--input=near.npy"});
  expect_bad_input(run({"--input=far.npy"}), "node \"total\" (ReduceSum): it was compiled for other values");

  const std::string complaint =
      "node \"lookup\" (Gather): the index 7 is out of range: it must be from -3 to 2";
  for (const char* stage : {"tensor", "early-rewrites", "analyze-ranges"}) {
    emit("index.onnx", {}, stage);
    EXPECT_THAT(output_of(run({"--input=near.npy"})), ::testing::StartsWith("y: f32[1] = [3.0]\n")) << stage;
    expect_bad_input(run({"--input=far.npy"}), complaint);
  }
  EXPECT_THAT(emit("index.onnx", {}, "kernel-graph"),
              ::testing::HasSubstr("# a run fails unless check_0 is"));
  EXPECT_EQ(printed_by_c("index.onnx", R"(
  float y = 9;
  int status = m_run(m, (int64_t[]){7}, &y);
  printf("%d %g %s\n", status, y, m_error(m));
  status = m_run(m, (int64_t[]){1}, &y);
  printf("%d %g [%s]", status, y, m_error(m));)"),
            "2 9 " + complaint + "\n0 2 []");
}

TEST_F(Written, AnOnnxModelKeepsItsInputsAndDefaults) {
  save(
      "m='g(float[z] b, float[k] unused, float[z] a, float[1] w) => (float[] y) <float[1] w = {10}> { d = "
      "Sub(a, b) y = Mul(d, w) }'",
      "one=np.float32([1]), three=np.float32([3])");
  const Arguments dims = {"--dim=z=1..4", "--dim=k=1..2"};
  EXPECT_THAT(emit("m.onnx", dims),
              ::testing::HasSubstr(
                  "dim z: 1..4\ndim k: 1..2\n\ninput b: f32[z]\ninput unused: f32[k]\ninput a: f32[z]\n"
                  "input w: f32[1] = f32([10.0])\n"));
  EXPECT_EQ(output_of(run({"--input=a=three.npy", "--input=b=one.npy"})), "y: f32[1] = [20.0]\n");
  EXPECT_EQ(output_of(run({"--input=a=three.npy", "--input=b=one.npy", "--input=w=three.npy"})),
            "y: f32[1] = [6.0]\n");
  EXPECT_THAT(emit("m.onnx", {dims[0], dims[1], "--vjp"}),
              ::testing::AllOf(::testing::HasSubstr("f32([10.0])\ninput \"y.cotangent\": f32[z]\n"),
                               ::testing::Not(::testing::HasSubstr("w.grad"))));
}

TEST_F(Written, AnExportedModelKeepsItsInputsAndItsGathers) {
  Graph graph;
  const std::string text =
      "input t: f32[2] = [5, 6]\ninput unused: u8 = 1\ninput i: i32[4] = [-1, 0, 1, 2]\noutput y = gather(t, "
      "i, 0)\n";
  write("m.onnx", onnx::export_model(parse_tensor_program(graph, {"m", text})));
  EXPECT_EQ(output_of({"run", "m.onnx", "--backend=eval"}), "y: f32[4] = [0.0, 5.0, 6.0, 0.0]\n");
  EXPECT_THAT(
      output_of({"info", "m.onnx"}),
      ::testing::HasSubstr("t: f32[2] (optional)\n  unused: u8[] (optional)\n  i: i32[4] (optional)"));
  const std::string checked = text + "check i < 9, \"too far\"\n";
  write("passes.onnx", onnx::export_model(parse_tensor_program(graph, {"m", checked})));
  EXPECT_EQ(output_of({"run", "passes.onnx", "--backend=eval"}), "y: f32[4] = [0.0, 5.0, 6.0, 0.0]\n");
  write("fails.onnx",
        onnx::export_model(parse_tensor_program(graph, {"m", text + "check i < 2, \"far\"\n"})));
  expect_bad_input({"run", "fails.onnx", "--backend=eval"}, "Gather");
  write("m.tenet", checked);
  EXPECT_EQ(output_of({"fuzz", "--replay=m.tenet"}), "m.tenet: it passes\n");
}

TEST_F(Written, CTakesEveryInputInDeclaredOrder) {
  write("m.tenet",
        "dim z: 1..2\ndim a_size: 0..9\ninput a: f32[z]\ninput unused: i8[a_size]\ninput b: f32[z]\n"
        "input w: f32[z] = [2, 4]\noutput y = (b - a) * w\noutput x = a\n");
  EXPECT_EQ(printed_by_c("m.tenet", R"(
  const float a[] = {1, 2}, b[] = {10, 20};
  float y[2], x[2];
  int status = m_run(m, 2, 9, a, NULL, b, NULL, y, x);
  printf("%d %g %g %g\n", status, y[0], y[1], x[1]);
  status = m_run(m, 1, 0, a, NULL, b, b, y, NULL);
  printf("%d %g\n", status, y[0]);
  status = m_run(m, 1, 0, a, NULL, b, NULL, y, NULL);
  printf("%d %s\n", status, m_error(m));
  status = m_run(m, 2, 10, a, NULL, b, b, y, NULL);
  printf("%d %s\n", status, m_error(m));)"),
            "0 18 72 2\n0 90\n1 the default of `w` is f32[2], which does not fit these sizes\n"
            "1 the size `a_size` is 10, but it must be from 0 to 9\n");
}

TEST_F(Written, InCAStateStartsAtItsDefaultAndOutlivesAFailedCheck) {
  write("m.tenet",
        "state total: i32[2] = [100, 200]\ninput step: i32\n"
        "check step > 0, \"%s \\\"?\?/ */ \", step\ntotal = total + step\n");
  EXPECT_EQ(printed_by_c("m.tenet", R"(
  for (int32_t step = 1, total[2]; step > -3; step -= 3) {
    const int status = m_run(m, NULL, &step, total);
    printf("%d %d [%s]\n", status, total[1], m_error(m));
  }
  int32_t total[2];
  m_run(m, NULL, (int32_t[]){5}, total);
  printf("%d", total[1]);)"),
            "0 201 []\n2 201 [%s \"?\?/ */ -2]\n206");
}

TEST_F(Written, CIgnoresTheCallersRoundingModeAndKeepsIt) {
  write("m.tenet", "input x: f32\noutput y = x + 1\n");
  EXPECT_EQ(printed_by_c("m.tenet", R"(
  float y;
  fesetround(FE_UPWARD);
  m_run(m, (float[]){0x1p-30f}, &y);
  printf("%d %d", y == 1, fegetround() == FE_UPWARD);)"),
            "1 1");
}

}  // namespace
}  // namespace tenet::testing
