#include "front/formats/safetensors.h"

#include <gmock/gmock.h>

#include "support/limits.h"
#include "tests/support/programs.h"

namespace tenet::testing {
namespace {

using namespace std::string_literals;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::string file_of(const std::string& header, const std::string& data = "") {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

std::string entry(std::string_view name, std::string_view dtype, std::string_view shape,
                  std::string_view offsets) {
  return fmt::format(R"("{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{}]}})", name, dtype, shape,
                     offsets);
}

Inputs decoded(std::string_view bytes) {
  Inputs tensors;
  for (const StoredTensor& tensor : list_safetensors(bytes)) tensors.emplace(tensor.name, tensor.read());
  return tensors;
}

TEST(Safetensors, ReadsTensorsInAnyOrderBesideMetadata) {
  const Inputs tensors =
      decoded(file_of(fmt::format(R"({{{}, "__metadata__": {{"format": "pt", "shape": "x"}}, {}, {}}}  )",
                                  entry("flags", "BOOL", "2", "2,4"), entry("\\u03b1", "BF16", "", "0,2"),
                                  entry("none", "F64", "3,0", "2,2")),
                      "\x80\x3f\0\7"s));
  ASSERT_EQ(tensors.size(), 3);
  EXPECT_EQ(tensors.at("\u03b1").at(0), Scalar::from_int(DType::BF16, 1));
  EXPECT_EQ(tensors.at("flags").data()[1], std::byte{1});
  EXPECT_TRUE(tensors.at("none") == Array(DType::F64, {3, 0}));
}

TEST(Safetensors, ReadsBackEveryTypeThatItWrites) {
  Inputs tensors;
  for (const DType type : kMachineTypes)
    tensors.emplace(fmt::format("a \"{}\"\n", type), patterned(type, {2, 3}));
  const std::string bytes = encode_safetensors(tensors);
  EXPECT_TRUE(decoded(bytes) == tensors);
  EXPECT_EQ(bytes[0] % 8, 0);
  for (size_t size = 0; size < bytes.size(); ++size) EXPECT_THROW(decoded(bytes.substr(0, size)), InputError);
  for (const char* name : {"__metadata__", "\xff"})
    EXPECT_THROW(encode_safetensors({{name, Array()}}), InputError);
}

TEST(Safetensors, ATypeThatTenetLacksSpoilsOnlyItsOwnTensor) {
  const std::string bytes =
      file_of("{" + entry("a", "F8_E4M3", "1", "0,1") + "," + entry("b", "U8", "", "1,2") + "}", "\1\2");
  const std::vector<StoredTensor> tensors = list_safetensors(bytes);
  EXPECT_THAT(tensors.at(0).read, ThrowsMessage<InputError>(HasSubstr("\"F8_E4M3\" is not supported")));
  EXPECT_EQ(tensors.at(1).read().at(0), Scalar::from_int(DType::U8, 2));
}

TEST(Safetensors, ExplainsMalformedFiles) {
  std::string deep = "1";
  for (size_t axis = 0; axis < kMaxRank; ++axis) deep += ",1";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {entry("a", "U8", "4", "0,4"), "truncated: its tensors take 4 bytes, and it has 2"},
      {entry("a", "U8", "1", "0,1"), "too long"},
      {entry("a", "U8", "1", "1,2"), "follows a gap"},
      {entry("a", "U8", "2", "0,2") + "," + entry("b", "U8", "2", "0,2"), "\"b\" overlaps another"},
      {entry("a", "F32", "1000000000000", "0,2"), "takes 4000000000000 bytes, and it has 2"},
      {entry("a", "U8", "4294967296,4294967296", "0,2"), "more than 2^48"},
      {entry("a", "U8", deep, "0,2"), "at most 64 axes"},
      {entry("a", "U8", "2", "2,0"), "two ascending data_offsets"},
      {entry("a", "U8", "2", "0,1,2"), "\"a\" is malformed"},
      {entry("a", "U8", "-2", "0,2"), "malformed"},
      {entry("a", "U8", "2.0", "0,2"), "malformed"},
      {entry("a", "U8", "[2]", "0,2"), "malformed"},
      {entry("a", "U8", "2", "0,18446744073709551615"), "malformed"},
      {R"("a": {})", "needs a dtype"},
      {R"("a": "b")", "malformed"},
      {R"("__metadata__": {"a": {"b": "c"}})", "must hold only strings"},
      {R"("a" 1)", "not JSON"},
  };
  for (const auto& test : cases) {
    EXPECT_THAT([&] { decoded(file_of("{" + test.first + "}", "ab")); },
                ThrowsMessage<InputError>(HasSubstr(test.second)));
  }
}

}  // namespace
}  // namespace tenet::testing
