#pragma once

// PTX's types, and how a register holds each.

#include <cstdint>
#include <optional>
#include <string_view>

namespace tenet::simulator {

/// What a register holds in one thread. The bits above a value's type mean nothing.
using Bits = uint64_t;
/// It holds any 64-bit integer, signed or not.
using Wide = __int128;

/// Given wherever PTX leaves a value unspecified. It is odd, large at every width, and a NaN of any format.
inline constexpr Bits kHostile = 0xfffb'ffdb'fffb'ffdb;

enum class Rounding : uint8_t { Nearest, Zero, Down, Up };

struct Type {
  enum class Kind : uint8_t { Predicate, Untyped, Unsigned, Signed, Float, BrainFloat };

  Kind kind;
  int width;
  bool is_pair = false;  ///< two of them in one register, as in `f16x2`

  /// As in "s32".
  static std::optional<Type> named(std::string_view name);

  bool is_float() const { return kind == Kind::Float || kind == Kind::BrainFloat; }
  bool is_signed() const { return kind == Kind::Signed; }
  int bytes() const { return (is_pair ? 2 : 1) * width / 8; }

  uint64_t as_unsigned(Bits bits) const { return bits << (64 - width) >> (64 - width); }
  int64_t as_signed(Bits bits) const { return static_cast<int64_t>(bits << (64 - width)) >> (64 - width); }
  /// To 64 bits, with its sign if it has one.
  Bits extended(Bits bits) const { return is_signed() ? as_signed(bits) : as_unsigned(bits); }

  /// Of a float type. It is exact.
  double decode(Bits bits) const;
  /// Of a float type. Any NaN becomes the hostile one.
  Bits encode(double value) const;
  Bits encode(long double value, Rounding rounding) const;
};

long double round_to_integer(long double value, Rounding rounding);

}  // namespace tenet::simulator
