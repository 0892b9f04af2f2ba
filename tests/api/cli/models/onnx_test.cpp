// Whole ONNX files, written in ONNX's own text form and run by the command.

#include "tests/api/cli/models/onnx_fixture.h"

namespace tenet::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

TEST_F(Onnx, AnIndexOutOfRangeNamesTheNode) {
  save("g (float[3] x, int64[n] i) => (float[] y) { [lookup] y = Gather(x, i) }",
       "x=np.float32([5, 6, 7]), i=[2, -3], high=[0, 3], low=[-4]");
  for (const std::string backend : {"--backend=eval", "--backend=llvm"}) {
    EXPECT_THAT(output_of(run({"x", "i"}, {backend})), HasSubstr("y: f32[2] = [7.0, 5.0]"));
    expect_bad_input(run({"x"}, {backend, "--input=i=high.npy", "--output-dir=out", "--dim=n=1..4"}),
                     R"(node "lookup" (Gather): the index 3 is out of range: it must be from -3 to 2)");
    expect_bad_input(run({"x"}, {backend, "--input=i=low.npy"}), "the index -4 is out of range");
  }
  EXPECT_FALSE(std::filesystem::exists(path("out/y.npy")));
}

TEST_F(Onnx, AStoredIndexIsCheckedAtOnce) {
  save("g (float[3] x) => (float[] y) <int64[2] i = {0, 9}> { [put] y = ScatterElements(x, i, x) }");
  expect_bad_input({"compile", "m.onnx", "--emit=tensor"}, R"(node "put" (ScatterElements))");
  save("g (float[3] x) => (float[] y) <int64[2] i = {0, 9}> { [get] y = GatherElements(x, i) }");
  expect_bad_input({"compile", "m.onnx", "--emit=tensor"}, R"(node "get" (GatherElements): the index 9)");
}

TEST_F(Onnx, AWindowThatOverhangsItsWholeInputIsCutToIt) {
  save(
      "g (float[1, 1, 2, 2] x) => (float[] y) "
      "{ y = AveragePool<kernel_shape = [90000, 90000], strides = [90000, 90000], ceil_mode = 1>(x) }",
      "x=np.float32([[[[1, 2], [3, 6]]]])");
  EXPECT_THAT(output_of({"compile", "m.onnx", "--emit=tensor"}), HasSubstr("sum_pool(x, [2, 2]"));
  EXPECT_THAT(output_of(run({"x"})), HasSubstr("[3.0]"));
}

TEST_F(Onnx, ClipTakesABoundForEachElement) {
  save("g (float[3] x, float[3] low) => (float[] y) <float high = {4}> { y = Clip(x, low, high) }",
       "x=np.float32([1, 2, 9]), low=np.float32([3, 0, 0])");
  EXPECT_THAT(output_of(run({"x", "low"})), HasSubstr("[3.0, 2.0, 4.0]"));
}

TEST_F(Onnx, PowIsTheSameWhetherItsExponentIsStoredOrGiven) {
  for (const std::string_view exponent : {"0", "2", "3", "4", "7", "-1", "0.5"}) {
    save(fmt::format("g (float[n] x, float e) => (float[] stored, float[] given) <float k = {{{}}}> "
                     "{{ stored = Pow(x, k) given = Pow(x, e) }}",
                     exponent),
         fmt::format(
             "x=np.float32([*np.linspace(-9, 9, 999), -0.0, np.inf, -np.inf, np.nan]), e=np.float32({})",
             exponent));
    output_of(run({"x", "e"}, {"--output-dir=out", "--backend=eval"}));
    python(R"(
x, e, stored, given = (np.load(name + '.npy') for name in ('x', 'e', 'out/stored', 'out/given'))
assert list(map(repr, stored)) == list(map(repr, given))
exact = np.float32(np.float64(x) ** np.full(x.shape, e, np.float64))
np.testing.assert_array_max_ulp(given, exact, 3 if e in (3, 4) else 0))");
  }
}

TEST_F(Onnx, PowHasBothSlopesAtAWholeExponent) {
  save("g (double[4] x, double[4] e) => (double[] y) { y = Pow(x, e) }",
       "x=[3.0, 3, 0, 3], e=[2.0, 0, 2, 7]");
  output_of(run({"x", "e"}, {"--grad", "--output-dir=out", "--backend=eval"}));
  python(
      "np.testing.assert_allclose(np.load('out/x.grad.npy'), [6, 0, 0, 5103], 1e-14)\n"
      "np.testing.assert_allclose(np.load('out/e.grad.npy'), np.log(3) * np.array([9, 1, 0, 2187]), 1e-14)");
}

TEST_F(Onnx, ALoopRunsUntilItsDataSaysSo) {
  save(R"(g (float x) => (float y, float[] seen) <float limit = {100}> {
         go = Less(x, limit)
         y, seen = Loop("", go, x) <body = b (int64 i, bool c, float v) => (bool again, float next, float old) {
           next = Add(v, v)
           again = Less(next, limit)
           old = Identity(v)
         }>
       })",
       "x=np.float32(20), big=np.float32(500)");
  EXPECT_THAT(output_of(run({"x"})),
              AllOf(HasSubstr("y: f32[] = [160.0]"), HasSubstr("seen: f32[3] = [20.0, 40.0, 80.0]")));
  EXPECT_THAT(output_of(run({}, {"--input=x=big.npy"})), HasSubstr("seen: f32[0]"));
  EXPECT_THAT(output_of({"compile", "m.onnx", "--emit=tensor"}), HasSubstr("= while(step, ["));
}

TEST_F(Onnx, ALoopMayBuildASequence) {
  save(R"(g (int64[2] x) => (int64[] y) <int64 three = {3}, int64 one = {1}> {
         none = SequenceEmpty<dtype = 7>()
         all = Loop(three, "", none) <body = b (int64 i, bool c, seq(int64[]) s) => (bool d, seq(int64[]) t) {
           d = Identity(c)
           v = Mul(x, i)
           t = SequenceInsert(s, v)
         }>
         fewer = SequenceErase(all, one)
         y = ConcatFromSequence<axis = 0>(fewer)
       })",
       "x=[1, 2]");
  EXPECT_THAT(output_of(run({"x"})), HasSubstr("y: i64[4] = [0, 0, 2, 4]"));
}

TEST_F(Onnx, ASequenceMayBeSplitMappedAndIndexed) {
  save(R"(g (int64[5] x) => (int64[] y, int64 n, int64[] z) <int64 two = {2}, int64 last = {-1}> {
         parts = SplitToSequence(x, two)
         squares = SequenceMap(parts) <body = b (int64[] p) => (int64[] q) { q = Mul(p, p) }>
         y = SequenceAt(squares, last)
         n = SequenceLength(squares)
         pair = SequenceConstruct(y, y)
         boxed = Optional(pair)
         unboxed = OptionalGetElement(boxed)
         z = ConcatFromSequence<axis = 0, new_axis = 1>(unboxed)
       })",
       "x=[1, 2, 3, 4, 5]");
  EXPECT_THAT(output_of(run({"x"})),
              AllOf(HasSubstr("y: i64[1] = [25]"), HasSubstr("n: i64[] = [3]"), HasSubstr("z: i64[2, 1]")));
}

TEST_F(Onnx, ABranchOnASymbolicSizeChecksOnlyTheSideThatIsTaken) {
  save(R"(g (float[n] x) => (float y) <int64 three = {3}> {
         size = Size(x)
         long = Greater(size, three)
         y = If(long) <then_branch = t () => (float a) { a = Gather(x, three) },
                       else_branch = e () => (float b) { b = ReduceSum<keepdims = 0>(x) }>
       })",
       "x=np.float32([1, 2]), more=np.float32([1, 2, 3, 4, 5])");
  EXPECT_THAT(output_of(run({"x"}, {"--dim=n=1..8"})), HasSubstr("y: f32[] = [3.0]"));
  EXPECT_THAT(output_of(run({}, {"--input=x=more.npy", "--dim=n=1..8"})), HasSubstr("y: f32[] = [4.0]"));
}

TEST_F(Onnx, AFunctionTakesItsCallersAttributesOrItsOwnDefaults) {
  save(R"(g (float[1] x) => (float[] y, float[] z) { y = my.Leak<slope = 0.5>(x)  z = my.Leak(x) }
          <domain: "my", opset_import: ["" : 16]>
          Leak <slope: float = 0.25> (a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) })",
       "x=np.float32([-8])");
  EXPECT_THAT(output_of(run({"x"})), AllOf(HasSubstr("y: f32[1] = [-4.0]"), HasSubstr("z: f32[1] = [-2.0]")));
}

TEST_F(Onnx, WhatIsUnsupportedIsFoundInsideGraphsAndFunctions) {
  save(R"(g (bool c, float[1] x) => (float[] y) {
         y = If(c) <then_branch = t () => (float[] a) { [coin] a = Multinomial(x) },
                    else_branch = e () => (float[] b) { b = my.Noise(x) }>
       }
       <domain: "my", opset_import: ["" : 16]> Noise (a) => (b) { [picture] b = ImageDecoder(a) })");
  expect_bad_input(
      run({}),
      "  the operator ImageDecoder, in node \"picture\"\n  the operator Multinomial, in node \"coin\"");
}

TEST_F(Onnx, RandomOperatorsFollowTheirDistributions) {
  save(
      R"(g (float[40000] p) => (float[] u, double[] n, float[] m, float16[] h, bool[] b, float[] d) <bool yes = {1}, float r = {0.25}> {
         u = RandomUniform<shape = [40000], low = 2.0, high = 6.0>()
         n = RandomNormal<shape = [40000], mean = 3.0, scale = 2.0, dtype = 11>()
         m = RandomNormalLike(p)
         h = RandomUniformLike<dtype = 10, seed = 7.0>(p)
         b = Bernoulli<dtype = 9>(p)
         d = Dropout<seed = 1>(p, r, yes)
       })",
      "p=np.full(40000, 0.75, 'f')");
  output_of(run({"p"}, {"--output-dir=.", "--check", "--math=exact"}));
  python(R"(
values = np.array([np.load(name + '.npy') for name in 'unmhbd'], float)
np.testing.assert_allclose(values.mean(1), [4, 3, 0, 0.5, 0.75, 0.75], atol=0.04)
np.testing.assert_allclose(values.var(1), [16 / 12, 4, 1, 1 / 12, 0.1875, 0.1875], rtol=0.04)
np.testing.assert_allclose(np.corrcoef(values), np.eye(6), atol=0.025)
assert values[0].min() >= 2 and values[3].max() < 1)");
}

TEST_F(Onnx, UnpoolingPutsEachMaximumBack) {
  save(R"(g (float[1, 1, 3, 3] x) => (float[] y) {
         most, at = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x)
         shape = Shape(x)
         y = MaxUnpool<kernel_shape = [2, 2], strides = [2, 2]>(most, at, shape)
       })",
       "x=np.arange(9, dtype='f').reshape(1, 1, 3, 3)");
  EXPECT_THAT(output_of(run({"x"})), HasSubstr("[0.0, 0.0, 0.0, 0.0, 4.0, 0.0,"));
}

TEST_F(Onnx, AQueryThatSeesNoKeyHasAGradientOfZero) {
  for (const std::string mask : {"bool", "float"}) {
    save(fmt::format("g (float[1, 1, 2, 2] x, {}[2, 2] m) => (float[] y) {{ y = Attention(x, x, x, m) }}",
                     mask),
         fmt::format("x=np.float32([[[[1, 2], [3, 4]]]]), m={}",
                     mask == "bool" ? "np.array([[0, 0], [0, 1]], bool)"
                                    : "np.float32([[-np.inf] * 2, [-np.inf, 0]])"));
    output_of(run({"x", "m"}, {"--grad", "--backend=eval", "--output-dir=out"}));
    python("assert np.load('out/x.grad.npy').ravel().tolist() == [0, 0, 1, 1]");
  }
}

TEST_F(Onnx, ExtremeValuesSurvive) {
  save(
      R"(g (float[1, 1, 1, 2] x, float[1, 1, 2, 2] far, float16 h, int64 odd) => (float[] s, float16 m, float p)
       <float minus = {-1}> {
         s = GridSample<padding_mode = "border">(x, far)
         m = Mean(h, h)
         p = Pow(minus, odd)
       })",
      "x=np.float32([[[[1, 2]]]]), far=np.float32([[[[1e8, 1e8], [-np.inf, 0]]]]), h=np.float16(40000), "
      "odd=2**24 + 1");
  EXPECT_THAT(
      output_of(run({"x", "far", "h", "odd"})),
      AllOf(HasSubstr("= [2.0, 1.0]"), HasSubstr("m: f16[] = [40000.0]"), HasSubstr("p: f32[] = [-1.0]")));
}

TEST_F(Onnx, OperandsThatDoNotSuitAreRefused) {
  const std::string layer = "g (float[1, 1, 1] w, float[3, 7] b) => (float[] y) ";
  save(layer + "{ y = RNN(w, w, w, b) }");
  expect_bad_input(run({}, {"--random-inputs"}), "input 3, a f32[3, 7], does not suit");
  save(layer + R"({ y = RNN<activations = ["Cubic"]>(w, w, w)  z = Multinomial(w) })");
  expect_bad_input(run({}),
                   "RNN with activations = Cubic, in the node that gives \"y\"\n  the operator Multinomial");
  save(
      "g (uint8[1, 1] a, float s, float[3] many, uint8 z) => (uint8[] y) { y = QLinearMatMul(a, many, z, a, "
      "s, z, s, z) }");
  expect_bad_input(run({}, {"--random-inputs"}), "a scale or zero point is larger");
}

TEST_F(Onnx, AProductThatDecidesASizeIsNotQuantised) {
  save(R"(g (float[64, 16] x) => (int64[] y, float[] z) <float zero = {0}> {
         scores = MatMul(x, w)
         good = Greater(scores, zero)
         y = NonZero(good)
         z = MatMul(scores, w)
       })",
       "",
       "model.graph.initializer.append(onnx.numpy_helper.from_array(np.sin(np.arange(256, "
       "dtype='f')**2).reshape(16, 16), 'w'))");
  output_of(run({}, {"--random-inputs", "--quantize=int8", "--check", "--json=r.json"}));
  python("import json\nassert json.load(open('r.json'))['quantization']['products'] == 1");
}

// A loop that draws random numbers is unrolled.
TEST_F(Onnx, EndlessUnrollingIsRefused) {
  save(R"(g (float x) => (float y) <int64 n = {100000}> {
         y = Loop(n, "", x) <body = a (int64 i, bool c, float u) => (bool c, float w) {
           w = Loop(n, "", u) <body = b (int64 j, bool d, float v) => (bool d, float r) {
             r = RandomUniformLike(v) }>
         }>
       })");
  expect_bad_input(run({}, {"--random-inputs"}), "more than 1000000 nodes");
  save(R"(g (float x) => (float y) { y = my.Again(x) }
          <domain: "my", opset_import: ["my" : 1]> Again (a) => (b) { b = my.Again(a) })",
       "x=np.float32(1)");
  expect_bad_input(run({"x"}), "nested more than 64 deep");
  save(R"(g (float x) => (float y) <bool go = {1}> {
         y = Loop("", go, x) <body = b (int64 i, bool c, float v) => (bool c, float r) {
           r = RandomUniformLike(v) }>
       })");
  expect_bad_input(run({"x"}), "more than 100000 steps");
}

constexpr const char* kExternal = R"(
w = model.graph.initializer.add(name='w', data_type=onnx.TensorProto.UINT8, dims=[{}], data_location=1)
w.external_data.add(key='location', value='{}'))";

TEST_F(Onnx, ExternalDataStaysUnderTheModelsFolder) {
  const auto try_location = [&](const std::string& location) {
    save("g () => (uint8[] y) { y = Identity(w) }", "", fmt::format(kExternal, 2, location));
    std::filesystem::rename(path("m.onnx"), path("model/m.onnx"));
    return tenet({"run", "model/m.onnx"});
  };
  std::filesystem::create_directories(path("model/weights"));
  write("model/weights/w.bin", "AB");
  write("model/short.bin", "A");
  write("outside.bin", "CD");
  std::filesystem::create_symlink("../outside.bin", path("model/link.bin"));
  EXPECT_THAT(try_location("weights/w.bin").out, HasSubstr("[65, 66]"));
  EXPECT_THAT(try_location("short.bin").err, HasSubstr("runs past the end"));
  EXPECT_THAT(try_location("weights/../../outside.bin").err, HasSubstr("must lie under the model's folder"));
  EXPECT_THAT(try_location(path("outside.bin")).err, HasSubstr("must lie under the model's folder"));
  EXPECT_THAT(try_location("link.bin").err, HasSubstr("a link that leaves the model's folder"));
}

using SlowOnnx = Onnx;

TEST_F(SlowOnnx, WeightsMayExceedTwoGigabytes) {
  constexpr int64_t kSize = (int64_t{1} << 31) + 4096;
  save("g (int64[2] i) => (uint8[] y) { y = Gather(w, i) }", "i=[-1, 7]",
       fmt::format(kExternal, kSize, "w.bin") +
           fmt::format("\nwith open('w.bin', 'wb') as f: f.seek({}); f.write(b'Z')", kSize - 1));
  EXPECT_THAT(output_of(run({"i"})), HasSubstr("y: u8[2] = [90, 0]"));
}

class Quantize : public Onnx {
 protected:
  void SetUp() override {
    save(R"(g (float[n, 96] x) => (float[] y) {
           rows = Softmax(x)
           hidden = MatMul(rows, v)
           active = Tanh(hidden)
           y = Gemm<transB = 1>(active, w)
         })",
         "x=np.random.default_rng(0).normal(size=(24, 96)).astype('f')",
         "for name, shape in ('v', (96, 51)), ('w', (8, 51)): model.graph.initializer.append("
         "onnx.numpy_helper.from_array(np.random.default_rng(1).normal(size=shape).astype('f'), name))");
  }
};

TEST_F(Quantize, EachProductIsHeldToTheStatedBound) {
  for (const std::string flag : {"--math=exact", "--dim=n=1..40", "--backend=eval", "--validate"}) {
    const Outcome outcome = tenet(run({"x"}, {"--quantize=int8", "--check", "--json=r.json", flag}));
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("2 product(s) quantised to int8. A sum of n terms"));
    EXPECT_THAT(outcome.out, HasSubstr("quantising changes y by 0.0"));
    const nlohmann::json found = report("r.json");
    EXPECT_EQ(found["outputs"].size(), 1);
    EXPECT_GT(found["quantization"]["check"]["share_of_bound"], 0.05);
    EXPECT_LT(found["quantization"]["check"]["share_of_bound"], 1);
  }
}

TEST_F(Quantize, AnActivationIsQuantisedInItsProducerWhereTheTargetFusesRows) {
  Arguments words = {"compile", "m.onnx", "--dim=n=24", "--threads=2", "--quantize=int8", "--explain"};
  const auto fuses = ::testing::ContainsRegex("yes exp f32.24, 96. into [a-z]+ i32");
  EXPECT_THAT(output_of(words), fuses);
  words.emplace_back("--no-fusion=row");
  EXPECT_THAT(output_of(words), ::testing::Not(fuses));
  output_of(run({"x"}, {"--quantize=int8", "--check", "--no-fusion=row"}));
}

TEST_F(Quantize, ATargetWithoutIntegerProductsKeepsItsFloats) {
  const Outcome outcome = tenet(
      {"compile", "m.onnx", "--dim=n=4", "--quantize=int8", "--backend=ptx", "--simulate", "--emit=tensor"});
  EXPECT_THAT(outcome.err, HasSubstr("--quantize changes nothing"));
  EXPECT_THAT(outcome.out, ::testing::Not(HasSubstr("dot2")));
  expect_bad_input(run({"x"}, {"--quantize=int4"}), "int8");
}

}  // namespace
}  // namespace tenet::testing
