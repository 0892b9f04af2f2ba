#include "backends/simulator/types.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace tenet::simulator {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64, "it must hold any 64-bit integer");

struct Format {
  int fraction;
  int least_exponent;  ///< of a normal number
  Bits infinity;

  explicit Format(Type type)
      : fraction(type.kind == Type::Kind::BrainFloat ? 7
                 : type.width == 16                  ? 10
                 : type.width == 32                  ? 23
                                                     : 52),
        least_exponent(2 - (1 << (type.width - 2 - fraction))),
        infinity(((Bits{1} << (type.width - 1 - fraction)) - 1) << fraction) {}
};

}  // namespace

std::optional<Type> Type::named(std::string_view name) {
  using Row = std::pair<std::string_view, Type>;
  static constexpr std::array kTypes = {Row{"pred", {Kind::Predicate, 1}},
                                        Row{"b8", {Kind::Untyped, 8}},
                                        Row{"b16", {Kind::Untyped, 16}},
                                        Row{"b32", {Kind::Untyped, 32}},
                                        Row{"b64", {Kind::Untyped, 64}},
                                        Row{"u8", {Kind::Unsigned, 8}},
                                        Row{"u16", {Kind::Unsigned, 16}},
                                        Row{"u32", {Kind::Unsigned, 32}},
                                        Row{"u64", {Kind::Unsigned, 64}},
                                        Row{"s8", {Kind::Signed, 8}},
                                        Row{"s16", {Kind::Signed, 16}},
                                        Row{"s32", {Kind::Signed, 32}},
                                        Row{"s64", {Kind::Signed, 64}},
                                        Row{"f16", {Kind::Float, 16}},
                                        Row{"f32", {Kind::Float, 32}},
                                        Row{"f64", {Kind::Float, 64}},
                                        Row{"bf16", {Kind::BrainFloat, 16}},
                                        Row{"f16x2", {Kind::Float, 16, true}},
                                        Row{"bf16x2", {Kind::BrainFloat, 16, true}}};
  const auto* found = std::ranges::find(kTypes, name, &Row::first);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

double Type::decode(Bits bits) const {
  if (width == 64) return std::bit_cast<double>(bits);
  if (width == 32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  const Format format(*this);
  const Bits magnitude = bits & 0x7fff;
  const int binade = std::max(static_cast<int>(magnitude >> format.fraction) - 1, 0);
  const auto units = static_cast<double>(magnitude - (static_cast<Bits>(binade) << format.fraction));
  const double value = magnitude > format.infinity ? NAN
                       : magnitude == format.infinity
                           ? INFINITY
                           : std::ldexp(units, binade + format.least_exponent - format.fraction);
  return (bits & 0x8000) != 0 ? -value : value;
}

Bits Type::encode(double value) const {
  if (std::isnan(value)) return kHostile;
  if (width == 64) return std::bit_cast<Bits>(value);
  return width == 32 ? std::bit_cast<uint32_t>(static_cast<float>(value)) : encode(value, Rounding::Nearest);
}

Bits Type::encode(long double value, Rounding rounding) const {
  if (std::isnan(value)) return kHostile;
  const Format format(*this);
  const Bits sign = std::signbit(value) ? Bits{1} << (width - 1) : 0;
  if (value == 0) return sign;
  if (std::isinf(value)) return sign | format.infinity;
  // Counted in its own last places, a number has its hidden bit where a carry into the exponent belongs.
  const int exponent = std::max(std::ilogb(value), format.least_exponent);
  const long double units = round_to_integer(std::ldexp(value, format.fraction - exponent), rounding);
  const Bits magnitude = (static_cast<Bits>(exponent - format.least_exponent) << format.fraction) +
                         static_cast<Bits>(std::fabs(units));
  if (magnitude < format.infinity) return sign | magnitude;
  const bool overflows =
      rounding == Rounding::Nearest || rounding == (sign != 0 ? Rounding::Down : Rounding::Up);
  return sign | (overflows ? format.infinity : format.infinity - 1);
}

long double round_to_integer(long double value, Rounding rounding) {
  switch (rounding) {
    case Rounding::Nearest: return std::rint(value);
    case Rounding::Zero: return std::trunc(value);
    case Rounding::Down: return std::floor(value);
    default: return std::ceil(value);
  }
}

}  // namespace tenet::simulator
