#include "ir/text/constants.h"

#include <absl/strings/escaping.h>

#include "ir/eval/arithmetic.h"
#include "ir/text/elaborate.h"

namespace tenet::text {
namespace {

constexpr int64_t kLongestList = 64;
constexpr size_t kDeepestList = 8;

/// The part of the array that has this row-major position among the axes before `axis`.
std::string spell_part(const Array& array, size_t axis, int64_t position, bool abridges) {
  constexpr int64_t kEnds = 3;
  if (axis == array.shape().size()) return array.at(position).to_string();
  const int64_t size = array.shape()[axis];
  std::string text = "[";
  for (int64_t i = 0; i < size; ++i) {
    if (i > 0) text += ", ";
    if (abridges && i == kEnds && size > 2 * kEnds) {
      text += "..., ";
      i = size - kEnds;
    }
    text += spell_part(array, axis + 1, position * size + i, abridges);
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

std::string spell_lists(const Array& array, bool abridges) { return spell_part(array, 0, 0, abridges); }

std::string spell_array(const Array& array, int64_t longest) {
  if (array.size() > longest) return fmt::format("data({}, ...)", type_of(array));
  const size_t rank = array.shape().size();
  if (rank == 0) return fmt::format("data({}, {})", type_of(array), array.at(0));
  if (array.size() > 0 && array.size() <= kLongestList && rank <= kDeepestList) {
    // Bools have their type already, so its name would be read as a cast.
    const std::string lists = spell_lists(array);
    return array.dtype() == DType::Bool ? lists : fmt::format("{}({})", array.dtype(), lists);
  }
  const std::string_view bytes(reinterpret_cast<const char*>(array.data()), array.byte_count());
  return fmt::format("data({}, \"{}\")", type_of(array), absl::Base64Escape(bytes));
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
  std::string bytes;
  if (!absl::Base64Unescape(text, &bytes) || std::ssize(bytes) != byte_count) fail("this text is not base64");
  Array array(type.dtype, type.shape);
  bytes.copy(reinterpret_cast<char*>(array.data()), bytes.size());
  // Compiled code relies on a bool being 0 or 1.
  for (int64_t i = 0; type.dtype == DType::Bool && i < array.size(); ++i) array.set(i, array.at(i));
  return array;
}

}  // namespace tenet::text
