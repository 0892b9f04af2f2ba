// Reading, writing and comparing arrays.

#include <gmock/gmock.h>

#include <cmath>

#include "front/formats/npy.h"
#include "front/onnx/model.h"
#include "ir/eval/compare.h"
#include "support/limits.h"

namespace tenet::testing {
namespace {

using namespace std::string_literals;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::string npy(const std::string& header, const std::string& data) {
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + data;
}

std::string header(std::string_view descr, std::string_view shape, std::string_view fortran = "False") {
  return fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n", descr, fortran, shape);
}

Array vector_of(DType type, const std::vector<double>& values) {
  Array array(type, {std::ssize(values)});
  for (int64_t i = 0; i < array.size(); ++i) array.set(i, Scalar::from_double(type, values[i]));
  return array;
}

TEST(Npy, WritesWhatNumPyWrites) {
  const std::string text = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  EXPECT_EQ(encode_npy(vector_of(DType::I16, {1, -2})), npy(fmt::format("{:117}\n", text), "\1\0\xfe\xff"s));
}

TEST(Npy, ReadsBackEveryTypeAndRank) {
  for (const DType type : kMachineTypes) {
    const Array values = vector_of(type, {0, 1, -2, 3.5, 100, -0.0});
    for (const Array& array : {values, values.reshaped({2, 1, 3}), Array(type, {}), Array(type, {4, 0})}) {
      EXPECT_TRUE(decode_npy(encode_npy(array)) == array) << name_of(type);
    }
  }
  const Array deepest(DType::U8, Shape(kMaxRank, 1));
  EXPECT_TRUE(decode_npy(encode_npy(deepest)) == deepest);
}

TEST(Npy, HonoursTheOrderOfElementsAndOfBytes) {
  EXPECT_TRUE(decode_npy(npy(header("'>i2'", "(2,)"), "\1\2\xff\xfe"s)) == vector_of(DType::I16, {258, -2}));
  EXPECT_TRUE(decode_npy(npy(header("'|u1'", "(2, 3, 2)", "True"), "\0\1\2\3\4\5\6\7\10\11\12\13"s)) ==
              vector_of(DType::U8, {0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11}).reshaped({2, 3, 2}));
  EXPECT_EQ(*decode_npy(npy(header("'|b1'", "()"), "\7")).data(), std::byte{1});
}

TEST(Npy, ExplainsMalformedFiles) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"1, 2, 3", "not a .npy file"},
      {"\x93NUMPY\7\0\0\0"s, "version 7"},
      {npy(header("'<f4'", "(2,)"), "1234"), "truncated: f32[2] takes 8 bytes, and it has 4"},
      {npy(header("'<f4'", "()"), "12345"), "too long"},
      {npy(header("'<f4'", "(1099511627776,)"), ""), "truncated"},
      {npy(header("'<f4'", "(4294967296, 4294967296)"), ""), "more than 2^48"},
      {npy(header("'<f4'", "(99999999999999999999,)"), ""), "expected a size"},
      {npy(header("'<f4'", "(-1,)"), ""), "negative"},
      {npy(header("'<c8'", "()"), "12345678"), "\"<c8\" is not supported"},
      {npy(header("'|O'", "()"), ""), "\"|O\" is not supported"},
      {npy(header("[('a', '<f4')]", "()"), ""), "records"},
      {npy(header("'<f4'", "()", "Maybe"), ""), "expected `False`"},
      {npy("{'descr': '<f4'}", ""), "lacks"},
      {npy("{'descr", ""), "expected a string"},
  };
  for (const auto& [bytes, complaint] : cases) {
    EXPECT_THAT([&] { decode_npy(bytes); }, ThrowsMessage<InputError>(HasSubstr(complaint)));
  }
  const std::string whole = encode_npy(vector_of(DType::F32, {1, 2}));
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_THROW(decode_npy(whole.substr(0, size)), InputError);
}

// Each field is a tag and a value: 0x08 is a size, 0x10 the type, 0x2a int32_data and 0x4a raw_data.
TEST(TensorProto, ReadsRawAndTypedValues) {
  EXPECT_TRUE(onnx::decode_tensor("\x08\2\x10\5\x4a\4\1\0\xfe\xff"s) == vector_of(DType::I16, {1, -2}));
  EXPECT_TRUE(onnx::decode_tensor("\x08\2\x10\2\x2a\2\7\11"s) == vector_of(DType::U8, {7, 9}));
  EXPECT_TRUE(onnx::decode_tensor("\x08\1\x10\12\x2a\2\x80\x78"s) == vector_of(DType::F16, {1}));
}

TEST(TensorProto, ExplainsMalformedFiles) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "not an ONNX TensorProto"},
      {"\x08\2\x10\5\x4a\4\1\0"s, "truncated"},
      {"\x08\3\x10\5\x4a\4\1\0\2\0"s, "i16[3] takes 6 bytes, and it has 4"},
      {"\x08\3\x10\2\x2a\2\7\11"s, "u8[3] takes 3 values, and it has 2"},
      {"\x10\10", "STRING is not supported"},
      {"\x10\x7f", "number 127 is not supported"},
  };
  for (const auto& [bytes, complaint] : cases) {
    EXPECT_THAT([&] { onnx::decode_tensor(bytes); }, ThrowsMessage<InputError>(HasSubstr(complaint)));
  }
}

TEST(Compare, NamesTheElementAtFault) {
  struct Case {
    DType type;
    std::vector<double> actual;
    std::vector<double> reference;
    double tolerance;
    std::optional<int64_t> mismatch;
  };
  const std::vector<Case> cases = {
      {DType::F32, {1, NAN, INFINITY}, {1, NAN, INFINITY}, 0, std::nullopt},
      {DType::F32, {1, -0.0}, {1, 0}, 0, 1},
      {DType::F32, {0.005, -0.0, 100}, {0, 0, 100}, 1e-4, std::nullopt},
      {DType::F32, {0.02, 0.03, 100}, {0, 0, 100}, 1e-4, 1},
      {DType::F32, {INFINITY, 2}, {INFINITY, 1}, 1e-4, 1},
      {DType::F32, {1, NAN}, {1, 1}, 1e-4, 1},
      {DType::F32, {1, 1}, {1, NAN}, 1e-4, 1},
      {DType::F32, {-INFINITY}, {INFINITY}, 1e-4, 0},
      {DType::F32, {1e-30}, {0}, 1e-4, 0},
      {DType::I64, {1e15, 1}, {1e15, 2}, 1e-4, 1},
  };
  for (const Case& test : cases) {
    const Agreement agreement =
        compare(vector_of(test.type, test.actual), vector_of(test.type, test.reference), test.tolerance);
    EXPECT_EQ(agreement.mismatch, test.mismatch) << "case " << &test - cases.data();
  }
  EXPECT_EQ(compare(vector_of(DType::F32, {1, -7}), vector_of(DType::F64, {1, -8}), 1).error, 0.125);
  EXPECT_EQ(compare(vector_of(DType::F32, {1, NAN}), vector_of(DType::F32, {2, 0}), 0).error, HUGE_VAL);
  EXPECT_EQ(compare(vector_of(DType::F32, {INFINITY}), vector_of(DType::F64, {1e30}), 1e-4).mismatch, 0);
  EXPECT_EQ(coordinates_of(23, {2, 3, 5}), (Ints{1, 1, 3}));
}

}  // namespace
}  // namespace tenet::testing
