// No command overwrites a file that it was given to read.

#include "front/formats/npy.h"
#include "front/formats/tensor_file.h"
#include "tests/api/cli/file_fixture.h"

namespace tenet::testing {
namespace {

class Overwrites : public FileTest {
 protected:
  Overwrites() {
    write("m.tenet", "input x: f32[2]\noutput y = x + 1\n");
    write("out/y.npy", encode_npy(Array(DType::F32, {2})));
    write("rules.txt", "table mine for u8\nsame: x | x => x\n");
  }

  /// Expects a refusal that leaves `file` as it was.
  void expect_kept(const std::string& file, const Arguments& arguments, const std::string& complaint) const {
    const std::string before = read_file(path(file));
    expect_bad_input(arguments, complaint);
    EXPECT_EQ(read_file(path(file)), before) << arguments[0];
  }
};

TEST_F(Overwrites, AnOutputMayNotReplaceAnInputUnderAnyName) {
  std::filesystem::create_symlink("out/y.npy", path("soft.npy"));
  std::filesystem::create_hard_link(path("out/y.npy"), path("hard.npy"));
  std::filesystem::create_directory_symlink("out", path("linked"));
  for (const char* input : {"x=out/y.npy", "out/y.npy", "x=soft.npy", "x=hard.npy", "x=linked/y.npy"}) {
    for (const char* folder : {"out", "linked/../out/"})
      expect_kept("out/y.npy", {"run", "m.tenet", "--input", input, "--output-dir", folder},
                  "--output-dir would overwrite");
  }
}

TEST_F(Overwrites, AStateReplacesAFileThatOnlyItReads) {
  write("s.tenet", "state y: f32[2]\ninput x: f32[2] = [1, 2]\ny = y + x\n");
  Arguments step = {"run", "s.tenet", "--backend=eval", "--input=y=out/y.npy", "--output-dir=out"};
  output_of(step);
  output_of(step);
  EXPECT_EQ(load_tensor(path("out/y.npy")).at(1).as_double(), 4);
  step.emplace_back("--input=x=out/y.npy");
  expect_kept("out/y.npy", step, "would overwrite the input \"x\"");
}

TEST_F(Overwrites, NoFlagReplacesAModelItsDataOrRules) {
  python(R"(import onnx
model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["" : 18]> g() => (float[] y) { y = Neg(w) }')
model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32([1, 2]), 'w'))
onnx.save(model, 'e.onnx', save_as_external_data=True, location='e.h', size_threshold=0))");
  std::filesystem::create_symlink("m.tenet", path("link"));
  for (const std::string command : {"run", "bench", "compile", "view", "info"}) {
    expect_kept("m.tenet", {command, "m.tenet", "--json=link"},
                "link: --json would overwrite the model (m.tenet)");
    expect_kept("e.h", {command, "e.onnx", "--json=e.h"}, "the model's external data");
  }
  expect_kept("e.h", {"compile", "e.onnx", "--standalone=e"}, "--standalone would overwrite");
  expect_kept("e.h", {"equiv", "m.tenet", "e.onnx", "--json=e.h"}, "external data");
  expect_kept("m.tenet", {"view", "m.tenet", "-o", "link"}, "-o would overwrite");
  expect_kept("m.tenet", {"fuzz", "--replay=m.tenet", "--junit=link"}, "--junit would overwrite");
  expect_kept("rules.txt", {"fuzz", "--merge=rules.txt", "--json=rules.txt"}, "to be merged");
  for (Arguments arguments : std::vector<Arguments>{{"prove", "rules.txt"},
                                                    {"infer", "rules.txt"},
                                                    {"simplify", "x", "--rules=rules.txt"},
                                                    {"run", "m.tenet", "--rules=rules.txt"}}) {
    arguments.emplace_back("--json=./rules.txt");
    expect_kept("rules.txt", arguments, "would overwrite the rules");
  }
}

TEST_F(Overwrites, ExternalDataIsFoundAnywhereInAModel) {
  python(R"(import onnx
def stored(file):
    tensor = onnx.TensorProto(data_type=onnx.TensorProto.FLOAT, data_location=onnx.TensorProto.EXTERNAL)
    tensor.external_data.add(key='location', value=file)
    return tensor
model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["" : 18]> g(float x) => (float y) { y = Neg(x) }')
model.training_info.add().initialization.initializer.append(stored('training'))
attributes = model.graph.node[0].attribute
attributes.add(name='a').tensors.append(stored('tensors'))
attributes.add(name='b').graphs.add().initializer.append(stored('graphs'))
attributes.add(name='c').sparse_tensors.add().values.CopyFrom(stored('sparse'))
open('e.onnx', 'wb').write(model.SerializeToString()))");
  for (const std::string file : {"training", "tensors", "graphs", "sparse"}) {
    write(file, "data");
    expect_kept(file, {"info", "e.onnx", "--json=" + file}, "would overwrite the model's external data");
  }
}

TEST_F(Overwrites, TwoResultsMayNotShareAFile) {
  expect_bad_input({"compile", "m.tenet", "--standalone=m", "--json=m.c"},
                   "--json and --standalone name the same file");
}

}  // namespace
}  // namespace tenet::testing
