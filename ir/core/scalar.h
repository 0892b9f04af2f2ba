#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ir/core/dtype.h"
#include "support/error.h"

namespace tenet {

/// Wide enough for any value of any integer type but u128.
using Wide = __int128;
using WideBits = unsigned __int128;

/// An `index` value left the 64 bits in which scalars hold it. It is never wrapped.
class IndexOverflow : public InputError {
 public:
  IndexOverflow() : InputError("an index value does not fit in 64 bits") {}
};

/// The least and greatest values of bool or an integer type of a fixed width, other than u128.
Wide min_value(DType type);
Wide max_value(DType type);

/// One value of one type. Two scalars are equal when their types and bits are; every NaN is held as the
/// positive quiet one, so NaN equals NaN and -0 differs from +0.
class Scalar {
 public:
  Scalar() = default;

  /// Reads the low bits of `bits` as a value of `type`. Any non-zero byte is a true bool.
  static Scalar from_bits(DType type, WideBits bits);
  /// Converts as a cast does: wraps to a machine integer, rounds once to a float. Throws IndexOverflow.
  static Scalar from_int(DType type, Wide value);
  /// Converts as a cast does: rounds once to a float; truncates and saturates to a machine integer.
  static Scalar from_double(DType type, double value);
  static Scalar from_bool(bool value) { return {DType::Bool, value ? 1U : 0U}; }

  /// Reads a decimal or hexadecimal number, `inf`, `nan`, `true` or `false`, with an optional minus sign.
  /// Floats round to nearest. Gives nothing if the text is not a value of the type.
  static std::optional<Scalar> parse(DType type, std::string_view text);

  DType dtype() const { return dtype_; }
  /// The value's bits, zero-extended. Of a type with more than 64, the low ones.
  uint64_t bits() const { return bits_; }
  WideBits all_bits() const { return WideBits{high_bits_} << 64 | bits_; }
  /// The exact value of a bool, integer or index. A u128 is read as an i128.
  Wide as_int() const;
  /// The exact value of a float.
  double as_double() const;
  bool is_nan() const;

  /// Text that `parse` reads back to the same value.
  std::string to_string() const;

  bool operator==(const Scalar&) const = default;

 private:
  Scalar(DType dtype, uint64_t bits) : bits_(bits), dtype_(dtype) {}

  uint64_t bits_ = 0;
  uint64_t high_bits_ = 0;
  DType dtype_ = DType::Bool;
};

inline std::string format_as(const Scalar& value) { return value.to_string(); }

}  // namespace tenet
