#include "ir/text/constants.h"

#include "ir/arithmetic.h"
#include "ir/elaborate.h"

namespace tenet::text {
namespace {

constexpr int64_t kLongestList = 64;
constexpr size_t kDeepestList = 8;
constexpr std::string_view kBase64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

std::string spell_lists(const Array& array, size_t axis, int64_t& position) {
  if (axis == array.shape().size()) return array.at(position++).to_string();
  std::string text = "[";
  for (int64_t i = 0; i < array.shape()[axis]; ++i) {
    if (i > 0) text += ", ";
    text += spell_lists(array, axis + 1, position);
  }
  return text + ']';
}

void collect_elements(const Expr& expr, std::span<const int64_t> shape, std::vector<const Expr*>& elements) {
  if (shape.empty()) return elements.push_back(&expr);
  if (expr.kind != Expr::Kind::List || expr.operands.size() != shape[0]) {
    fail_at(expr.where, "expected a list of {} item(s), like the first at this depth", shape[0]);
  }
  for (const Expr& item : expr.operands) collect_elements(item, shape.subspan(1), elements);
}

}  // namespace

std::string to_base64(std::span<const std::byte> bytes) {
  std::string text;
  uint32_t bits = 0;
  int held = 0;
  for (const std::byte byte : bytes) {
    bits = bits << 8 | std::to_integer<uint32_t>(byte);
    for (held += 8; held >= 6; held -= 6) text += kBase64[bits >> (held - 6) & 63];
  }
  if (held > 0) text += kBase64[bits << (6 - held) & 63];
  return text.append((4 - text.size() % 4) % 4, '=');
}

std::string spell_array(const Array& array, int64_t longest) {
  if (array.size() > longest) return fmt::format("data({}, ...)", type_of(array));
  const size_t rank = array.shape().size();
  int64_t position = 0;
  if (rank == 0) return fmt::format("data({}, {})", type_of(array), array.at(0));
  if (array.size() > 0 && array.size() <= kLongestList && rank <= kDeepestList) {
    // Bools have their type already, so its name would be read as a cast.
    const std::string lists = spell_lists(array, 0, position);
    return array.dtype() == DType::Bool ? lists : fmt::format("{}({})", array.dtype(), lists);
  }
  return fmt::format("data({}, \"{}\")", type_of(array), to_base64({array.data(), array.byte_count()}));
}

Array array_from_lists(const Expr& list, DType type) {
  Shape shape;
  for (const Expr* level = &list; level != nullptr && level->kind == Expr::Kind::List;) {
    shape.push_back(std::ssize(level->operands));
    level = level->operands.empty() ? nullptr : level->operands.data();
  }
  std::vector<const Expr*> elements;
  collect_elements(list, shape, elements);
  Array array(type, shape);
  for (int64_t i = 0; i < array.size(); ++i) array.set(i, literal_value(*elements[i], type));
  return array;
}

Array array_from_base64(std::string_view text, const TensorType& type) {
  text = text.substr(0, text.find_last_not_of('=') + 1);
  const int64_t byte_count = element_count(type.shape) * byte_size(type.dtype);
  if (std::ssize(text) != ceil_div(byte_count * 8, 6)) {
    fail("{} takes {} bytes, but this base64 text holds {}", type, byte_count, text.size() * 6 / 8);
  }
  Array array(type.dtype, type.shape);
  std::byte* out = array.data();
  uint32_t bits = 0;
  int held = 0;
  for (const char digit : text) {
    const size_t value = kBase64.find(digit);
    if (value == std::string_view::npos) fail("this text is not base64");
    bits = bits << 6 | value;
    for (held += 6; held >= 8; held -= 8) *out++ = static_cast<std::byte>(bits >> (held - 8));
  }
  // Compiled code relies on a bool being 0 or 1.
  for (int64_t i = 0; type.dtype == DType::Bool && i < array.size(); ++i) array.set(i, array.at(i));
  return array;
}

}  // namespace tenet::text
