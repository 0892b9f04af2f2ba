#include "ir/core/dtype.h"

namespace tenet {
namespace {

constexpr std::array<std::string_view, 15> kNames = {"bool", "i8",  "i16", "i32",   "i64",
                                                     "u8",   "u16", "u32", "u64",   "f16",
                                                     "bf16", "f32", "f64", "index", "void"};

}  // namespace

std::string_view name_of(DType type) { return kNames[static_cast<size_t>(type)]; }

std::optional<DType> dtype_named(std::string_view name) {
  for (size_t i = 0; i < static_cast<size_t>(DType::Void); ++i) {
    if (kNames[i] == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

}  // namespace tenet
