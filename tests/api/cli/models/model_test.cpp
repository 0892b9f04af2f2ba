// `tenet run`, `tenet compile` and `tenet bench`.

#include <cmath>

#include "front/formats/npy.h"
#include "front/models/load.h"
#include "tests/api/cli/harness.h"

namespace tenet::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using Arguments = std::vector<std::string>;

Array floats(const std::vector<double>& values) {
  Array array(DType::F32, {std::ssize(values)});
  for (int64_t i = 0; i < array.size(); ++i) array.set(i, Scalar::from_double(DType::F32, values[i]));
  return array;
}

// Just enough of the protobuf encoding to write ONNX files, with the field numbers of onnx.proto.
std::string varint(uint64_t value) {
  return value < 128 ? std::string(1, static_cast<char>(value))
                     : static_cast<char>(value | 128) + varint(value >> 7);
}
std::string field(int number, uint64_t value) { return varint(number << 3) + varint(value); }
std::string field(int number, const std::string& bytes) {
  return varint(number << 3 | 2) + varint(bytes.size()) + bytes;
}

/// A graph input of type f32[n].
std::string onnx_input(const std::string& name) {
  return field(11, field(1, name) + field(2, field(1, field(1, 1) + field(2, field(1, field(2, "n"))))));
}
/// A node whose result is a graph output.
std::string onnx_result(const std::string& type, const std::string& input, const std::string& output) {
  return field(1, field(1, input) + field(2, output) + field(4, type)) + field(12, field(1, output));
}
/// An initializer of type f32[2], stored four bytes into another file.
std::string onnx_external(const std::string& name, const std::string& location) {
  const auto entry = [](const char* key, const std::string& value) {
    return field(13, field(1, key) + field(2, value));
  };
  return field(5, field(1, 2) + field(2, 1) + field(8, name) + entry("location", location) +
                      entry("offset", "4") + field(14, 1));
}
std::string onnx_model(const std::string& graph) {
  return field(1, 9) + field(8, field(2, 20)) + field(7, graph);
}

class ModelCommands : public CommandTest {
 protected:
  ModelCommands() {
    write("x.npy", encode_npy(floats({1, 2, 3})));
    write("scale.tenet",
          "input x: f32[3]\ninput spare: i8[2]\noutput y = x * sum(x)\noutput small = bf16(x)\n");
    write("negate.onnx", onnx_model(onnx_input("x") + onnx_result("Neg", "x", "y")));
  }

  Outcome succeeds(const Arguments& arguments) const {
    const Outcome outcome = tenet(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome;
  }
};

TEST_F(ModelCommands, RunWritesEachOutputAndReportsIt) {
  for (const std::string backend : {"eval", "llvm"}) {
    succeeds({"run", "--input", "x=x.npy", "scale.tenet", "--output-dir", backend + "/out", "--backend",
              backend, "--threads", "2", "--json", "report.json"});
    EXPECT_EQ(report("report.json")["outputs"], nlohmann::json::parse(R"([
        {"name": "y", "file": "y.npy", "dtype": "f32", "shape": [3]},
        {"name": "small", "file": "small.npy", "dtype": "bf16", "shape": [3]}])"));
    EXPECT_TRUE(load_tensor(path(backend + "/out/y.npy")) == floats({6, 12, 18}));
    EXPECT_EQ(load_tensor(path(backend + "/out/small.npy")).at(2), Scalar::from_int(DType::BF16, 3));
  }
}

TEST_F(ModelCommands, RunPrintsValuesWhenItWritesNone) {
  write("x.pb", field(1, 2) + field(2, 1) + field(9, std::string("\0\0\x80\x3f\0\0\0\x40", 8)));
  EXPECT_EQ(succeeds({"run", "negate.onnx", "--input", "x=x.pb"}).out, "y: f32[2] = [-1.0, -2.0]\n");
}

TEST_F(ModelCommands, RunAcceptsAnInputThatNoOutputUses) {
  write("spare.npy", encode_npy(Array(DType::I8, {2})));
  succeeds({"run", "scale.tenet", "--input", "x=x.npy", "--input", "spare=spare.npy"});
}

TEST_F(ModelCommands, OutputFilesStayInTheirFolderAndApart) {
  const std::vector<std::pair<std::string, std::string>> expected = {
      {"gpu_0/softmax_1", "gpu_0_softmax_1-2.npy"},
      {"gpu_0_softmax_1", "gpu_0_softmax_1.npy"},
      {"../x", "_._x.npy"},
      {"/y", "_y.npy"},
      {"y", "y.npy"},
      {"Y", "Y-2.npy"},
      {std::string(300, 'n'), std::string(100, 'n') + ".npy"}};
  std::string graph = onnx_input("x");
  for (const auto& [name, file] : expected) graph += onnx_result("Neg", "x", name);
  write("names.onnx", onnx_model(graph));
  succeeds({"run", "names.onnx", "--input", "x=x.npy", "--output-dir", "out", "--json", "report.json"});
  const nlohmann::json outputs = report("report.json")["outputs"];
  for (size_t i = 0; i < expected.size(); ++i) {
    EXPECT_EQ(outputs.at(i)["name"], expected[i].first);
    EXPECT_EQ(outputs.at(i)["file"], expected[i].second);
    EXPECT_TRUE(load_tensor(path("out/" + expected[i].second)) == floats({-1, -2, -3}));
  }
}

TEST_F(ModelCommands, RunReadsExternalDataBesideTheModel) {
  write("model/weights.bin", std::string("skip\0\0\x80\x3f\0\0\0\x40", 12));
  write("model/m.onnx", onnx_model(onnx_external("w", "weights.bin") + onnx_result("Neg", "w", "y")));
  EXPECT_EQ(succeeds({"run", "model/m.onnx"}).out, "y: f32[2] = [-1.0, -2.0]\n");
}

TEST_F(ModelCommands, CheckComparesWithTheEvaluator) {
  EXPECT_THAT(succeeds({"run", "scale.tenet", "--input", "x=x.npy", "--check", "--math", "exact"}).out,
              HasSubstr("y agrees with the evaluator (compared bit for bit)"));
  succeeds({"run", "scale.tenet", "--input", "x=x.npy", "--check", "--json", "report.json"});
  EXPECT_EQ(report("report.json")["outputs"][0]["check"],
            nlohmann::json({{"agrees", true}, {"error", 0}, {"mismatch", nullptr}, {"unjudged", 0}}));
}

TEST_F(ModelCommands, CheckAllowsForTheTypeInWhichASumWasReordered) {
  write("widen.tenet",
        "input x: f32[3]\nt = iota(f32, 999) / 7.0 + sum(x, [0])\noutput y = f64(sum(t * t, [0]))\n");
  EXPECT_THAT(succeeds({"run", "widen.tenet", "--input=x=x.npy", "--check"}).out,
              HasSubstr("each element is within its bound"));
}

TEST_F(ModelCommands, WhatTheMachineLacksGivesStatusFour) {
  write("huge.tenet", "output y = expand(f32([1]), [70368744177664])\n");
  EXPECT_EQ(tenet({"run", "huge.tenet"}, {"ASAN_OPTIONS=allocator_may_return_null=1"}).status, 4);
}

TEST_F(ModelCommands, ARuleFileIsNeverTakenAsEmpty) {
  write("old_mac.rules", "# false\rtable t for i8\ra: x + 1 => x\r");
  EXPECT_EQ(tenet({"prove", "old_mac.rules"}).status, 1);
  write("empty.rules", "# nothing\n");
  EXPECT_EQ(tenet({"prove", "empty.rules"}).status, 2);
}

TEST_F(ModelCommands, CheckNamesTheElementThatDiffers) {
  write("add.tenet", "input x: f32[3] = [0, 1, 0]\noutput y = sqrt(x + x * x)\n");
  const Outcome outcome = tenet({"run", "add.tenet", "--check", "--backend=c", "--json=report.json"},
                                {fmt::format("PATH={}", std::getenv("PATH")), "CC=cc -Dsqrtf=fabsf"});
  EXPECT_EQ(outcome.status, 1) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("mismatch: y[1] is 2.0, and the evaluator gives 1.41"));
  EXPECT_EQ(report("report.json")["outputs"][0]["check"]["agrees"], false);
}

TEST_F(ModelCommands, CheckAllowsWhatFastMathDoesAndSaysWhatItCannotJudge) {
  write("cancel.tenet", "input x: f32[3]\ninput big: f32[3]\noutput y = (x + big) - big\n");
  const Arguments arguments = {"run",     "cancel.tenet", "--input=x=x.npy",   "--input=big=big.npy",
                               "--check", "--math=fast",  "--json=report.json"};
  write("big.npy", encode_npy(floats({0, 1e30, 0})));
  EXPECT_THAT(succeeds(arguments).out, HasSubstr("each element is within its bound"));
  write("big.npy", encode_npy(floats({0, INFINITY, 0})));
  const Outcome outcome = tenet(arguments);
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.out, HasSubstr("undecided: 1 element(s) of y"));
  EXPECT_EQ(report("report.json")["outputs"][0]["check"]["unjudged"], 1);
}

TEST_F(ModelCommands, RescalingMayOverflowOnlyUnderFastMath) {
  write("shifted.tenet",
        "input x: f32[40] = iota(f32, 40) * 0 + 100\ninput m: f32[] = 100\noutput y = sum(exp(x - m))\n");
  write("unshift.rules",
        "table mine for f32\nr: sum(i < n, exp(f[i] - m)) => sum(i < n, exp(f[i])) / exp(m) needs rescale\n");
  const auto result = [&](const char* math) {
    return tenet({"run", "shifted.tenet", "--rules=unshift.rules", math}).out;
  };
  EXPECT_THAT(result("--math=default"), HasSubstr("[40.0]"));
  EXPECT_THAT(result("--math=fast"), HasSubstr("[nan]"));

  // This one has only the exponentials of its pattern.
  write("scaled.tenet",
        "input x: f32[4] = [0, 1, 2, 3]\ninput k: f32 = 60\noutput y = sum(exp(x) * exp(k))\n");
  write("again.rules",
        "table mine for f32\nr: dot(i < n, exp(f[i]), exp(k)) => dot(i < n, exp(k), exp(f[i])) * exp(k) / "
        "exp(k)\n"
        "  needs rescale\n");
  EXPECT_THAT(succeeds({"run", "scaled.tenet", "--rules=again.rules"}).out, HasSubstr("[3.56"));
}

TEST_F(ModelCommands, RulesAreProvedBeforeTheyAreUsed) {
  succeeds({"run", "scale.tenet", "--input", "x=x.npy", "--rules", in_repository("examples/custom.rules")});
  write("wrong.rules", "table mine for f32\nadd_zero: x + 0.0 => x\n");
  for (Arguments arguments :
       {Arguments{"run"}, Arguments{"bench"}, Arguments{"compile", "--emit", "tensor"}}) {
    arguments.insert(arguments.end(), {"scale.tenet", "--input", "x=x.npy", "--rules", "wrong.rules"});
    const Outcome outcome = tenet(arguments);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.out + outcome.err, AllOf(HasSubstr("refuted"), HasSubstr("mine.add_zero")));
  }
}

TEST_F(ModelCommands, DisabledRulesDoNotFire) {
  write("same.tenet", "input x: i32[3] = [1, 2, 3]\noutput y = x * 1 + 7\n");
  const Arguments compile = {"compile", "same.tenet", "--emit", "kernel-graph"};
  EXPECT_THAT(succeeds(compile).out, ::testing::Not(HasSubstr("* 1")));
  Arguments without = compile;
  without.insert(without.end(), {"--disable", "*"});
  EXPECT_THAT(succeeds(without).out, HasSubstr("* 1"));
  succeeds({"run", "same.tenet", "--check", "--disable", "algebra.*", "--disable", "index.*"});

  write("noise.tenet", "input x: u64[2] = [1, 2]\noutput y = threefry(x, x)\n");
  const Outcome needed = tenet({"run", "noise.tenet", "--disable", "random.*"});
  EXPECT_EQ(needed.status, 2);
  EXPECT_THAT(needed.err, HasSubstr("`threefry` on u64, which no enabled rule lowers"));

  const Outcome outcome = tenet({"bench", "same.tenet", "--disable", "algebar.*"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("--disable: no rule matches `algebar.*`; did you mean `algebra.*`?"));
}

TEST_F(ModelCommands, AMisspeltNameGetsASuggestion) {
  write("slip.tenet", "input weights: f32[3]\noutput y = wieghts * 2.0\n");
  EXPECT_THAT(tenet({"run", "slip.tenet"}).err,
              HasSubstr("`wieghts` is not defined; did you mean `weights`?"));
}

TEST_F(ModelCommands, CompileNeedsOnlyShapes) {
  EXPECT_THAT(succeeds({"compile", "scale.tenet", "--emit", "source"}).out, HasSubstr("define "));
  EXPECT_THAT(succeeds({"compile", "negate.onnx", "--emit", "tensor", "--dim", "n=5"}).out,
              HasSubstr("x: f32[5]"));
  write("dump.tenet", succeeds({"compile", "negate.onnx", "--emit", "tensor", "--input", "x=x.npy"}).out);
  EXPECT_EQ(succeeds({"run", "dump.tenet", "--input", "x=x.npy"}).out, "y: f32[3] = [-1.0, -2.0, -3.0]\n");
}

TEST_F(ModelCommands, CompileReportsEachProgramSpec) {
  const Outcome outcome = succeeds({"compile", "scale.tenet", "--emit", "spec", "--json", "report.json"});
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("launch      serial"), HasSubstr("linear:"), HasSubstr("define ")));
  const nlohmann::json program = report("report.json")["programs"].at(0);
  EXPECT_EQ(program["device"], "cpu");
  EXPECT_EQ(program["global_size"], nlohmann::json({1, 1, 1}));
  EXPECT_EQ(program["writes"], nlohmann::json::array({0}));
  EXPECT_THAT(program["source"].get<std::string>(), HasSubstr(program["name"].get<std::string>()));
}

TEST_F(ModelCommands, BenchReportsItsTimes) {
  succeeds(
      {"bench", "scale.tenet", "--input", "x=x.npy", "--runs", "7", "--no-cache", "--json", "report.json"});
  const nlohmann::json times = report("report.json");
  EXPECT_EQ(times["runs"], 7);
  EXPECT_GT(times["first_s"].get<double>(), 0);
  EXPECT_GT(times["ms"].get<double>(), 0);
  succeeds({"bench", "scale.tenet", "--input", "x=x.npy", "--seconds", "0", "--json", "report.json"});
  EXPECT_EQ(report("report.json")["runs"], 3);
}

TEST_F(ModelCommands, AnAbsentBackEndGivesStatusFour) {
  for (const std::string backend : {"c", "cuda", "ptx"}) {
    const Outcome outcome = tenet({"run", "scale.tenet", "--input", "x=x.npy", "--backend", backend},
                                  {"CC=no-such-compiler", "CUDA_VISIBLE_DEVICES="});
    EXPECT_EQ(outcome.status, 4);
    EXPECT_THAT(outcome.err, HasSubstr("`" + backend + "`"));
  }
}

TEST_F(ModelCommands, BadInputIsExplainedWithStatusTwo) {
  const std::string whole = onnx_model(onnx_input("x") + onnx_result("Neg", "x", "y"));
  write("cut.onnx", whole.substr(0, whole.size() - 3));
  write("empty.onnx", "");
  write("folder.onnx/file", "");
  write("exotic.onnx", onnx_model(onnx_input("x") + onnx_result("Multinomial", "x", "y")));
  write("model/outside.onnx", onnx_model(onnx_external("w", "../x.npy") + onnx_result("Neg", "w", "y")));
  write("short.onnx", onnx_model(onnx_external("w", "empty.onnx") + onnx_result("Neg", "w", "y")));
  write("typo.tenet", "input x: f32[3]\noutput y = x + z\n");
  write("cut.npy", encode_npy(floats({1, 2, 3})).substr(0, 130));
  write("two.npy", encode_npy(floats({1, 2})));
  const std::vector<std::pair<Arguments, std::string>> cases = {
      {{"run", "absent.onnx"}, "absent.onnx: cannot read it"},
      {{"run", "folder.onnx"}, "folder.onnx: cannot read it"},
      {{"run", "x.npy"}, "must end in .onnx or .tenet"},
      {{"run", "cut.onnx"}, "cut.onnx: it is not an ONNX model, or it is truncated"},
      {{"run", "empty.onnx"}, "it has no graph"},
      {{"run", "exotic.onnx"}, "the operator Multinomial, in the node that gives \"y\""},
      {{"run", "model/outside.onnx"}, "must lie under the model's folder"},
      {{"run", "short.onnx"}, "runs past the end of empty.onnx"},
      {{"run", "typo.tenet"}, "typo.tenet:2:16"},
      {{"run", "scale.tenet"}, "input \"x\" is missing\nThe model expects:\n  x: f32[3]"},
      {{"run", "scale.tenet", "--input", "x=two.npy"}, "input \"x\" is f32[2]"},
      {{"run", "scale.tenet", "--input", "x=cut.npy"}, "cut.npy: it is truncated"},
      {{"run", "scale.tenet", "--input", "x="}, "expected --input NAME=FILE"},
      {{"run", "scale.tenet", "--input", "x=x.npy", "--input", "x=x.npy"}, "given twice"},
      {{"run", "scale.tenet", "--input", "x=x.npy", "--output-dir", "x.npy"}, "cannot write it"},
      {{"run", "scale.tenet", "--backend", "abacus"}, "abacus"},
      {{"run", "scale.tenet", "--math", "loose"}, "loose"},
      {{"run", "scale.tenet", "--threads", "-1"}, "--threads"},
      {{"compile", "negate.onnx", "--emit", "tensor"}, "the size of its dimension \"n\""},
      {{"compile", "negate.onnx", "--emit", "tensor", "--dim", "n=-1"}, "a size of 0 or more"},
      {{"compile", "scale.tenet", "--emit", "poetry"}, "poetry"},
      {{"bench", "scale.tenet", "--seconds", "nan"}, "--seconds"},
      {{"bench", "scale.tenet", "--runs", "0"}, "--runs"},
  };
  for (const auto& [arguments, complaint] : cases) {
    const Outcome outcome = tenet(arguments);
    EXPECT_EQ(outcome.status, 2) << complaint;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(complaint));
  }
}

}  // namespace
}  // namespace tenet::testing
