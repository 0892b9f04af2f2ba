#include "ir/core/dtype.h"

#include <fmt/format.h>

#include <charconv>
#include <string>
#include <vector>

namespace tenet {
namespace {

constexpr std::array<std::string_view, 15> kNames = {"bool", "i8",  "i16", "i32",   "i64",
                                                     "u8",   "u16", "u32", "u64",   "f16",
                                                     "bf16", "f32", "f64", "index", "void"};

const std::vector<std::string>& proof_type_names() {
  static const std::vector<std::string> kProofNames = [] {
    std::vector<std::string> names;
    for (const char sign : {'u', 'i'}) {
      for (int width = 1; width <= kMaxIntegerWidth; ++width)
        names.push_back(fmt::format("{}{}", sign, width));
    }
    return names;
  }();
  return kProofNames;
}

}  // namespace

std::string_view name_of(DType type) {
  if (is_proof_type(type)) return proof_type_names()[proof_type_number(type)];
  return kNames[static_cast<size_t>(type)];
}

std::optional<DType> dtype_named(std::string_view name) {
  for (size_t i = 0; i < static_cast<size_t>(DType::Void); ++i) {
    if (kNames[i] == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

std::optional<DType> any_dtype_named(std::string_view name) {
  if (name.size() < 2 || (name[0] != 'u' && name[0] != 'i') || name[1] < '1' || name[1] > '9')
    return dtype_named(name);
  int width = 0;
  const char* last = std::to_address(name.end());
  if (std::from_chars(&name[1], last, width).ptr != last || width < 1 || width > kMaxIntegerWidth)
    return std::nullopt;
  return integer_type(width, name[0] == 'i');
}

}  // namespace tenet
