// Tensor files as NumPy and Python's zipfile write them, and how `--input` takes them.

#include "front/formats/npy.h"
#include "front/formats/safetensors.h"
#include "front/formats/tensor_file.h"
#include "tests/api/cli/file_fixture.h"

namespace tenet::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// 0, 1, 2 and so on.
Array counting(DType type, const Shape& shape) {
  Array array(type, shape);
  for (int64_t i = 0; i < array.size(); ++i) array.set(i, Scalar::from_int(type, i));
  return array;
}

class TensorFiles : public FileTest {
 protected:
  TensorFiles() {
    write("add.tenet", "input left: f32[3]\ninput right: f32[3]\noutput y = left + right\n");
    write("three.npy", encode_npy(three));
    write("both.safetensors", encode_safetensors({{"left", three}, {"right", three}}));
  }

  void expect_sum(const Arguments& inputs) const {
    Arguments arguments = {"run", "add.tenet", "--backend", "eval"};
    for (const std::string& input : inputs) arguments.insert(arguments.end(), {"--input", input});
    EXPECT_EQ(output_of(arguments), "y: f32[3] = [0.0, 2.0, 4.0]\n");
  }

  const Array three = counting(DType::F32, {3});
};

TEST_F(TensorFiles, NpyInEveryOrderVersionAndShape) {
  python(R"(
for name, shape in [("cube", (2, 3, 4)), ("scalar", ()), ("empty", (2, 0, 3))]:
    for code in "i2", "f8":
        values = np.arange(np.prod(shape)).reshape(shape)
        os.makedirs(f"{name}-{code}")
        for number, (version, order, endian) in enumerate((v, o, e) for v in (1, 2, 3) for o in "CF" for e in "<>"):
            with open(f"{name}-{code}/{number}.npy", "wb") as file:
                np.lib.format.write_array(file, values.astype(endian + code, order=order), (version, 0))
)");
  for (const auto& [name, shape] :
       std::map<std::string, Shape>{{"cube", {2, 3, 4}}, {"scalar", {}}, {"empty", {2, 0, 3}}}) {
    for (const auto& [code, type] : {std::pair{"i2", DType::I16}, {"f8", DType::F64}}) {
      for (int number = 0; number < 12; ++number) {
        const std::string file = path(fmt::format("{}-{}/{}.npy", name, code, number));
        EXPECT_TRUE(load_tensor(file) == counting(type, shape)) << file;
      }
    }
  }
}

TEST_F(TensorFiles, NpzStoredDeflatedAndZip64) {
  python(R"(
import zipfile
arrays = {"a": np.arange(60000, dtype="f4").reshape(200, 300), "b/c d": np.arange(6, dtype=">i8").reshape(2, 3).copy("F"),
          "\u03b1": np.array(False), "none": np.zeros((0, 2), "u1")}
np.savez("stored.npz", **arrays)
np.savez_compressed("deflated.npz", **arrays)
with zipfile.ZipFile("deflated.npz") as source, zipfile.ZipFile("rezipped.npz", "w") as copy:
    copy.mkdir("b")
    copy.comment = b"a comment with PK\5\6 in it, and more than a record's worth of text after that"
    for name in source.namelist():
        copy.writestr(name, source.read(name))
zipfile.ZIP64_LIMIT = zipfile.ZIP_FILECOUNT_LIMIT = 1
np.savez("stored64.npz", **arrays)
np.savez_compressed("deflated64.npz", **arrays)
assert b"PK\6\6" in open("stored64.npz", "rb").read()
)");
  const Inputs expected = {{"a", counting(DType::F32, {200, 300})},
                           {"b/c d", counting(DType::I64, {2, 3})},
                           {"\u03b1", Array(DType::Bool, {})},
                           {"none", Array(DType::U8, {0, 2})}};
  for (const char* file : {"stored.npz", "deflated.npz", "rezipped.npz", "stored64.npz", "deflated64.npz"})
    EXPECT_TRUE(load_archive(path(file)) == expected) << file;
}

TEST_F(TensorFiles, ADamagedNpzNeverGivesOtherValues) {
  python(R"(
import zipfile
np.savez("stored.npz", x=np.arange(3, dtype="f4"))
zipfile.ZIP64_LIMIT = 1
np.savez_compressed("deflated.npz", x=np.arange(3, dtype="f4"))
)");
  for (const char* file : {"stored.npz", "deflated.npz"}) {
    const std::string whole = read_file(path(file));
    size_t refused = 0;
    for (size_t at = 0; at < whole.size(); ++at) {
      write("cut.npz", whole.substr(0, at));
      EXPECT_THROW(load_tensor(path("cut.npz")), InputError) << file << " cut at " << at;
      std::string changed = whole;
      changed[at] ^= '\x85';
      write("changed.npz", changed);
      try {
        EXPECT_TRUE(load_tensor(path("changed.npz")) == three) << file << " changed at " << at;
      } catch (const InputError&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, whole.size() / 3);
  }
}

TEST_F(TensorFiles, WhatAnArchiveCannotGiveIsExplained) {
  python(R"(
import warnings, zipfile
warnings.simplefilter("ignore")
np.savez("objects.npz", x=np.array([{}]))
np.savez("nothing.npz")
for name, method, members in [("bzip.npz", zipfile.ZIP_BZIP2, ["x.npy"]), ("twice.npz", 0, ["x.npy"] * 2), ("torch.npz", 0, ["data.pkl"])]:
    with zipfile.ZipFile(name, "w", method) as archive:
        for member in members:
            archive.writestr(member, "some other bytes")
locked = bytearray(open("torch.npz", "rb").read())
locked[locked.index(b"PK\1\2") + 8] |= 1
open("locked.npz", "wb").write(locked)
)");
  write("pointer.safetensors", "version https://git-lfs.example/spec/v1\nsize 12\n");
  write("single.npz", encode_npy(three));
  const std::map<std::string, std::string> complaints = {
      {"objects.npz", R"(objects.npz: tensor "x": its element type "|O" is not supported)"},
      {"nothing.npz", "it holds no tensors"},
      {"bzip.npz", "only stored and deflated"},
      {"twice.npz", R"(two tensors named "x")"},
      {"torch.npz", R"(tensor "data.pkl": it is not a .npy file)"},
      {"locked.npz", "is encrypted"},
      {"pointer.safetensors", "run `git lfs pull`"},
      {"single.npz", "one tensor with no name"}};
  for (const auto& entry : complaints)
    EXPECT_THAT([&] { load_archive(path(entry.first)); }, ThrowsMessage<InputError>(HasSubstr(entry.second)));
}

TEST_F(TensorFiles, AnArchiveGivesAllItsTensorsOrOne) {
  python("x = np.arange(3, dtype='f4')\nnp.savez('both.npz', left=x, right=x)\nnp.savez('one.npz', x)");
  write("lr=0.1/my weights.safetensors", encode_safetensors({{"right", three}}));
  expect_sum({"both.npz"});
  expect_sum({"both.safetensors"});
  expect_sum({"left=both.npz", "right=both.safetensors"});
  expect_sum({"left=one.npz", "lr=0.1/my weights.safetensors"});
}

TEST_F(TensorFiles, APipeServesAsAFile) {
  for (const char* file : {"three.npy", "both.safetensors"}) {
    const Outcome outcome = shell(
        R"(cat "$1" | "$0" run add.tenet --backend eval --input left=/dev/stdin --input right=three.npy)",
        {file});
    EXPECT_EQ(outcome.err, "y: f32[3] = [0.0, 2.0, 4.0]\n");
  }
}

TEST_F(TensorFiles, AWrongInputShowsWhatTheModelExpects) {
  write("slip.safetensors", encode_safetensors({{"left", three}, {"rihgt", three}}));
  write("wide.npy", encode_npy(counting(DType::F64, {3})));
  write("square.npy", encode_npy(counting(DType::F32, {3, 3})));
  write("table.csv", "0,1,2\n");
  const std::string expects = "\nThe model expects:\n  left: f32[3]\n  right: f32[3]";
  const std::vector<std::pair<Arguments, std::string>> cases = {
      {{"--input=slip.safetensors"},
       "no input \"rihgt\"; did you mean `right`?\ninput \"right\" is missing" + expects},
      {{"--input=left=wide.npy", "--input=right=three.npy"},
       "is f64[3], which does not fit; convert it to f32, as with `array.astype(numpy.float32)`" + expects},
      {{"--input=left=square.npy", "--input=right=three.npy"}, "is f32[3, 3], which does not fit" + expects},
      {{"--input=right=slip.safetensors"},
       "no tensor \"right\"; did you mean `rihgt`?\nIt holds \"left\", \"rihgt\""},
      {{"--input=both.safetensors", "--input=slip.safetensors"}, "the input \"left\" was given twice"},
      {{"--input=both.safetensors", "--input=left=three.npy"}, "given twice for \"left\""},
      {{"--input=absent.npz"}, "absent.npz: cannot read it"},
      {{"--input=left=table.csv"}, "table.csv: it is not a .npy, .npz or .safetensors file"},
      {{"--json=both.safetensors"}, "looks like an input"}};
  for (auto [arguments, complaint] : cases) {
    arguments.insert(arguments.begin(), {"run", "add.tenet"});
    expect_bad_input(arguments, complaint);
  }
}

TEST_F(TensorFiles, TheWrongArchiveGetsAShortMessage) {
  Inputs many;
  for (int i = 0; i < 1000; ++i) many.emplace(fmt::format("layer{}", i), three);
  write("other.safetensors", encode_safetensors(many));
  EXPECT_THAT(tenet({"run", "add.tenet", "--input", "other.safetensors"}).err,
              AllOf(HasSubstr("\nand 982 more\nThe model expects:"), ::testing::SizeIs(::testing::Lt(1000))));
}

}  // namespace
}  // namespace tenet::testing
