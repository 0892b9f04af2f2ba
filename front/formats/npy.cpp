#include "front/formats/npy.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

#include "ir/core/typing.h"
#include "support/file_bytes.h"
#include "support/limits.h"

namespace tenet {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kDataAlignment = 64;

/// NumPy's code for a type, without the byte order.
std::string type_code(DType type) {
  if (type == DType::BF16) return "V2";
  const char kind = type == DType::Bool ? 'b' : is_float(type) ? 'f' : is_signed(type) ? 'i' : 'u';
  return fmt::format("{}{}", kind, byte_size(type));
}

struct Header {
  std::optional<std::string_view> descr;
  std::optional<bool> fortran_order;
  std::optional<Shape> shape;
};

/// Reads the Python dictionary that describes the array.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    Header header;
    expect("{");
    sequence("}", [&] { entry(header); });
    skip_spaces();
    if (!rest_.empty()) malformed("the end");
    if (!header.descr || !header.fortran_order || !header.shape) {
      fail("its header lacks one of 'descr', 'fortran_order' and 'shape'");
    }
    return header;
  }

 private:
  void entry(Header& header) {
    const std::string_view key = quoted();
    expect(":");
    if (key == "descr") {
      if (accept("[")) fail("it holds records, not numbers");
      header.descr = quoted();
    } else if (key == "fortran_order") {
      header.fortran_order = accept("True");
      if (!*header.fortran_order) expect("False");
    } else if (key == "shape") {
      expect("(");
      Shape& shape = header.shape.emplace();
      sequence(")", [&] {
        shape.push_back(number());
        check_rank(shape.size());
      });
    } else {
      fail("its header has the unknown key {:?}", key);
    }
  }

  void sequence(std::string_view close, const auto& item) {
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string_view quoted() {
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) malformed("a string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  int64_t number() {
    skip_spaces();
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) malformed("a size");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Python 2 wrote long integers so.
    return value;
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) malformed(fmt::format("`{}`", token));
  }

  [[noreturn]] void malformed(std::string_view wanted) const {
    fail("its header is malformed: expected {} at {:?}", wanted, rest_.substr(0, 16));
  }

  std::string_view rest_;
};

DType described_type(std::string_view descr) {
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const DType type : kMachineTypes) {
    if (code == type_code(type)) return type;
  }
  fail("its element type {:?} is not supported: use bool, an integer, or a float of 16 to 64 bits", descr);
}

void swap_bytes(Array& array) {
  const int width = byte_size(array.dtype());
  for (int64_t i = 0; i < array.size(); ++i)
    std::reverse(array.data() + i * width, array.data() + (i + 1) * width);
}

/// `stored` holds its elements with the first axis moving fastest.
Array to_row_major(const Array& stored) {
  Array result(stored.dtype(), stored.shape());
  const Ints strides = row_major_strides(stored.shape());
  const int width = byte_size(stored.dtype());
  Ints index(strides.size());
  for (int64_t from = 0, to = 0; from < stored.size(); ++from) {
    std::memcpy(result.data() + to * width, stored.data() + from * width, width);
    for (size_t axis = 0; axis < index.size(); ++axis) {
      to += strides[axis];
      if (++index[axis] < stored.shape()[axis]) break;
      to -= std::exchange(index[axis], 0) * strides[axis];
    }
  }
  return result;
}

/// Takes the elements from `read`, which has `size` bytes left.
Array read_elements(DType dtype, const Shape& shape, uint64_t size, const auto& read) {
  check_rank(shape.size());
  const size_t needed = element_count(shape) * byte_size(dtype);
  if (size != needed) {
    fail("it is {}: {} takes {} bytes, and it has {}", size < needed ? "truncated" : "too long",
         TensorType{dtype, shape}, needed, size);
  }
  Array array(dtype, shape);
  const std::span<char> bytes(reinterpret_cast<char*>(array.data()), needed);
  read(bytes);
  if (dtype == DType::Bool)
    std::ranges::transform(bytes, bytes.begin(), [](char byte) { return static_cast<char>(byte != 0); });
  return array;
}

}  // namespace

bool has_npy_magic(std::string_view bytes) { return bytes.starts_with(kMagic); }

Array array_from_bytes(DType dtype, const Shape& shape, std::string_view bytes) {
  return read_elements(dtype, shape, bytes.size(),
                       [&](std::span<char> into) { bytes.copy(into.data(), into.size()); });
}

Array read_npy(uint64_t size, const std::function<void(std::span<char>)>& read) {
  const auto take = [&](size_t count) {
    if (size < count) fail("it is truncated: the header is incomplete");
    std::string bytes(count, '\0');
    read(bytes);
    size -= count;
    return bytes;
  };
  if (take(std::min<uint64_t>(size, kMagic.size())) != kMagic)
    fail("it is not a .npy file: it does not begin with \\x93NUMPY");
  const int version = static_cast<unsigned char>(take(2)[0]);
  if (version < 1 || version > 3) fail("version {} of the .npy format is not supported", version);
  uint32_t length = 0;
  std::ranges::copy(take(version == 1 ? 2 : 4), reinterpret_cast<char*>(&length));
  if (length > kMaxNpyHeaderBytes)
    fail("its header claims {}, and the limit is {}", describe_bytes(length),
         describe_bytes(kMaxNpyHeaderBytes));
  const std::string text = take(length);
  const Header header = HeaderParser(text).parse();

  Array array = read_elements(described_type(*header.descr), *header.shape, size, read);
  if (header.descr->starts_with('>')) swap_bytes(array);
  return *header.fortran_order ? to_row_major(array) : array;
}

Array decode_npy(std::string_view bytes) {
  return read_npy(bytes.size(),
                  [&](std::span<char> into) { bytes.remove_prefix(bytes.copy(into.data(), into.size())); });
}

std::string npy_header(const Array& array) {
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   byte_size(array.dtype()) == 1 ? '|' : '<', type_code(array.dtype()),
                                   fmt::join(array.shape(), ", "), array.shape().size() == 1 ? "," : "");
  // Version 1 has two bytes for the header's length, which is room for every rank within the limit.
  check_rank(array.shape().size());
  const std::string start = std::string(kMagic) + '\1' + '\0';
  header.append(kDataAlignment - 1 - (start.size() + 2 + header.size()) % kDataAlignment, ' ');
  header += '\n';
  return start + static_cast<char>(header.size() & 0xff) + static_cast<char>(header.size() >> 8) + header;
}

std::string_view bytes_of(const Array& array) {
  return {reinterpret_cast<const char*>(array.data()), array.byte_count()};
}

std::string encode_npy(const Array& array) { return npy_header(array).append(bytes_of(array)); }

}  // namespace tenet
