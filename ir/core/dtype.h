#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tenet {

/// `Index` is a mathematical integer. `Void` is the type of effects, such as a store. The values from
/// `FirstProofType` on are the integers of other widths, which `integer_type` makes.
enum class DType : uint16_t {
  // clang-format off
  Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, Index, Void,
  // clang-format on
  FirstProofType = 256,  ///< u1, then up to u128, and then i1 to i128
};

inline constexpr int kMaxIntegerWidth = 128;

/// Whether it is an integer type such as u5 or i128. Only a rule that is proved and never run can hold one.
constexpr bool is_proof_type(DType type) { return type >= DType::FirstProofType; }
constexpr int proof_type_number(DType type) {
  return static_cast<int>(type) - static_cast<int>(DType::FirstProofType);
}

/// The types that a tensor can hold.
inline constexpr std::array kMachineTypes = {DType::Bool, DType::I8,  DType::I16, DType::I32, DType::I64,
                                             DType::U8,   DType::U16, DType::U32, DType::U64, DType::F16,
                                             DType::BF16, DType::F32, DType::F64};

/// These four describe types of a fixed width: none is true of `Index`.
constexpr bool is_signed(DType type) {
  return (type >= DType::I8 && type <= DType::I64) || proof_type_number(type) >= kMaxIntegerWidth;
}
constexpr bool is_unsigned(DType type) {
  return (type >= DType::U8 && type <= DType::U64) || (is_proof_type(type) && !is_signed(type));
}
constexpr bool is_machine_int(DType type) { return is_signed(type) || is_unsigned(type); }
constexpr bool is_float(DType type) { return type >= DType::F16 && type <= DType::F64; }

constexpr bool is_half(DType type) { return type == DType::F16 || type == DType::BF16; }
constexpr bool is_integer(DType type) { return is_machine_int(type) || type == DType::Index; }

/// Bytes in memory. A bool takes one byte, which holds 0 or 1.
constexpr int byte_size(DType type) {
  constexpr std::array kBytes = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 0};
  return is_proof_type(type) ? kMaxIntegerWidth / 8 : kBytes[static_cast<size_t>(type)];
}
constexpr int bit_width(DType type) {
  if (is_proof_type(type)) return proof_type_number(type) % kMaxIntegerWidth + 1;
  return type == DType::Bool ? 1 : 8 * byte_size(type);
}

/// `width` is from 1 to kMaxIntegerWidth.
constexpr DType integer_type(int width, bool has_sign) {
  for (const DType type : kMachineTypes) {
    if (is_machine_int(type) && bit_width(type) == width && is_signed(type) == has_sign) return type;
  }
  return static_cast<DType>(static_cast<int>(DType::FirstProofType) + (has_sign ? kMaxIntegerWidth : 0) +
                            width - 1);
}

/// The stored fraction bits of a float type, without the hidden one.
constexpr int fraction_bits(DType type) {
  return type == DType::F16 ? 10 : type == DType::BF16 ? 7 : type == DType::F32 ? 23 : 52;
}
constexpr int exponent_bits(DType type) { return bit_width(type) - 1 - fraction_bits(type); }

/// The spelling in `.rules` and `.tenet` files.
std::string_view name_of(DType type);
inline std::string_view format_as(DType type) { return name_of(type); }
/// Gives no proof type.
std::optional<DType> dtype_named(std::string_view name);
/// Gives those too.
std::optional<DType> any_dtype_named(std::string_view name);

}  // namespace tenet
