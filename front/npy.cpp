#include "front/npy.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "ir/typing.h"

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
      sequence(")", [&] { shape.push_back(number()); });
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

std::string_view take_front(std::string_view& bytes, size_t count) {
  if (bytes.size() < count) fail("it is truncated: the header is incomplete");
  const std::string_view front = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return front;
}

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
  for (int64_t from = 0; from < stored.size(); ++from) {
    int64_t to = 0;
    for (int64_t axis = 0, rest = from; rest != 0; rest /= stored.shape()[axis++]) {
      to += rest % stored.shape()[axis] * strides[axis];
    }
    std::memcpy(result.data() + to * width, stored.data() + from * width, width);
  }
  return result;
}

}  // namespace

bool has_npy_magic(std::string_view bytes) { return bytes.starts_with(kMagic); }

Array array_from_bytes(DType dtype, const Shape& shape, std::string_view bytes) {
  const size_t needed = element_count(shape) * byte_size(dtype);
  if (bytes.size() != needed) {
    fail("it is {}: {} takes {} bytes, and it has {}", bytes.size() < needed ? "truncated" : "too long",
         TensorType{dtype, shape}, needed, bytes.size());
  }
  Array array(dtype, shape);
  if (dtype == DType::Bool) {
    std::ranges::transform(bytes, array.data(), [](char byte) { return static_cast<std::byte>(byte != 0); });
  } else {
    std::ranges::copy(bytes, reinterpret_cast<char*>(array.data()));
  }
  return array;
}

Array decode_npy(std::string_view bytes) {
  if (!has_npy_magic(bytes)) fail("it is not a .npy file: it does not begin with \\x93NUMPY");
  const int version = static_cast<unsigned char>(take_front(bytes, kMagic.size() + 2)[kMagic.size()]);
  if (version < 1 || version > 3) fail("version {} of the .npy format is not supported", version);
  uint32_t length = 0;
  std::ranges::copy(take_front(bytes, version == 1 ? 2 : 4), reinterpret_cast<char*>(&length));
  const Header header = HeaderParser(take_front(bytes, length)).parse();

  Array array = array_from_bytes(described_type(*header.descr), *header.shape, bytes);
  if (header.descr->starts_with('>')) swap_bytes(array);
  return *header.fortran_order ? to_row_major(array) : array;
}

std::string encode_npy(const Array& array) {
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   byte_size(array.dtype()) == 1 ? '|' : '<', type_code(array.dtype()),
                                   fmt::join(array.shape(), ", "), array.shape().size() == 1 ? "," : "");
  const bool is_short = header.size() + kDataAlignment <= UINT16_MAX;
  const size_t length_bytes = is_short ? 2 : 4;
  header.append(kDataAlignment - 1 - (kMagic.size() + 2 + length_bytes + header.size()) % kDataAlignment,
                ' ');
  header += '\n';

  const uint32_t length = header.size();
  std::string bytes(kMagic);
  bytes += {is_short ? '\1' : '\2', '\0'};
  bytes.append(reinterpret_cast<const char*>(&length), length_bytes);
  bytes += header;
  bytes.append(reinterpret_cast<const char*>(array.data()), array.byte_count());
  return bytes;
}

}  // namespace tenet
