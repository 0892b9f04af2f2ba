// How files find the inputs that they are for, and what is said of those that cannot be used.

#include "tests/api/cli/file_fixture.h"

namespace tenet::testing {
namespace {

class GivenInputs : public FileTest {};

TEST_F(GivenInputs, AFileWithNoNameServesTheOneInputThatIsOpen) {
  python("os.mkdir('lr=1')\nnp.save('lr=1/x.npy', np.float32([1, 2]))\nnp.save('x.npy', np.float32([3, 4]))");
  write("one.tenet", "state s: f32[2]\ninput w: f32 = 2\ninput v: f32[2]\noutput y = v * w + s\n");
  write("two.tenet", "input a: f32[2]\ninput b: f32[2]\noutput y = b - a\n");
  EXPECT_THAT(output_of({"run", "one.tenet", "--backend=eval", "--input=lr=1/x.npy"}),
              ::testing::HasSubstr("y: f32[2] = [2.0, 4.0]"));
  EXPECT_EQ(output_of({"run", "two.tenet", "--backend=eval", "--input=x.npy", "--input=a=lr=1/x.npy"}),
            "y: f32[2] = [2.0, 2.0]\n");
  expect_bad_input({"run", "two.tenet", "--input=x.npy"},
                   "it could be any of 2; write --input NAME=FILE\nThe model expects:\n  a: f32[2]");
  expect_bad_input({"run", "two.tenet", "--input=x.npy", "--input=x.npy"},
                   "only one input may be given with no name");
  expect_bad_input({"run", "one.tenet", "--input=x.npy", "--input=v=x.npy"}, "the model needs no other");
}

TEST_F(GivenInputs, AxesThatShareANameMayDifferInOnnxAlone) {
  python(R"(import onnx
onnx.save(onnx.parser.parse_model('''<ir_version: 10, opset_import: ["" : 18]>
  g(float[n] a, float[n] b) => (float[] y) { y = Concat<axis = 0>(a, b) }'''), 'm.onnx')
np.savez('in.npz', a=np.float32([1]), b=np.float32([2, 3])))");
  EXPECT_EQ(output_of({"run", "m.onnx", "--backend=eval", "--input=in.npz"}),
            "y: f32[3] = [1.0, 2.0, 3.0]\n");
  write("m.tenet", "dim n: 1..4\ninput a: f32[n]\ninput b: f32[n]\noutput y = sum(a) + sum(b)\n");
  const std::string complaint = R"("n" is 1 in input "a", but 2 in input "b")";
  expect_bad_input({"run", "m.tenet", "--input=in.npz"}, complaint);
  expect_bad_input({"run", "m.onnx", "--input=in.npz", "--dim=n=1..4"}, complaint);
}

TEST_F(GivenInputs, AFileOfAnotherKindIsNamed) {
  python(R"(import onnx, pickle, zipfile
model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["" : 18]> g(float[2] x) => (float[] y) { y = Add(x, w) }')
model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32([1, 2]), 'w'))
onnx.save(model, 'm.onnx', save_as_external_data=True, location='m.data', size_threshold=0)
with zipfile.ZipFile('zipped', 'w') as archive: archive.writestr('model/data.pkl', pickle.dumps({}))
pickle.dump(0x1950A86A20F9469CFC6C, open('pickled', 'wb'), 2))");
  write("pointer", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 8\n");
  for (const auto& [file, complaint] :
       {std::pair{"zipped", "torch.save"}, {"pickled", "torch.save"}, {"pointer", "Git LFS pointer"}}) {
    for (const char* name : {"f.pt", "f.onnx", "f.tenet", "f.npy", "f.pb", "f.npz", "m.data"})
      write(name, read_file(path(file)));
    for (const char* model : {"f.pt", "f.onnx", "f.tenet"}) expect_bad_input({"info", model}, complaint);
    for (const char* input : {"x=f.pt", "x=f.npy", "x=f.pb", "f.npz"})
      expect_bad_input({"run", "m.onnx", "--input", input}, complaint);
    expect_bad_input({"run", "m.onnx", "--random-inputs"}, complaint);
  }
}

}  // namespace
}  // namespace tenet::testing
