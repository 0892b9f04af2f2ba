#include "ir/core/scalar.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <bit>
#include <cfenv>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "ir/core/any_width.h"

namespace tenet {
namespace {

constexpr uint64_t low_mask(int bits) { return bits == 64 ? ~uint64_t{0} : (uint64_t{1} << bits) - 1; }
constexpr uint64_t infinity_bits(DType type) { return low_mask(exponent_bits(type)) << fraction_bits(type); }
constexpr uint64_t quiet_nan_bits(DType type) {
  return infinity_bits(type) | uint64_t{1} << (fraction_bits(type) - 1);
}
constexpr int exponent_bias(DType type) { return (1 << (exponent_bits(type) - 1)) - 1; }

uint64_t round_to_half(DType type, double value) {
  if (std::isnan(value)) return quiet_nan_bits(type);
  const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isinf(value)) return sign | infinity_bits(type);
  if (value == 0) return sign;
  const int least = 1 - exponent_bias(type);
  const int exponent = std::max(std::ilogb(value), least);
  const auto steps =
      static_cast<uint64_t>(std::nearbyint(std::ldexp(std::abs(value), fraction_bits(type) - exponent)));
  // The hidden bit of `steps` carries into the exponent field, which also covers rounding up a binade.
  const uint64_t magnitude = (static_cast<uint64_t>(exponent - least) << fraction_bits(type)) + steps;
  return sign | std::min(magnitude, infinity_bits(type));
}

double widen_half(DType type, uint64_t bits) {
  const int width = fraction_bits(type);
  const uint64_t magnitude = bits & 0x7fff;
  if (magnitude > infinity_bits(type)) return std::numeric_limits<double>::quiet_NaN();
  const int field = static_cast<int>(magnitude >> width);
  const uint64_t steps = (magnitude & low_mask(width)) | (field == 0 ? 0 : uint64_t{1} << width);
  const double value =
      magnitude == infinity_bits(type)
          ? std::numeric_limits<double>::infinity()
          : std::ldexp(static_cast<double>(steps), std::max(field, 1) - exponent_bias(type) - width);
  return bits == magnitude ? value : -value;
}

/// Keeps inexactness in the last bit, so that a later, narrower rounding acts as the only one.
double round_to_odd(Wide value) {
  WideBits magnitude = value < 0 ? -static_cast<WideBits>(value) : value;
  int dropped = 0;
  for (; (magnitude >> 53) != 0; ++dropped) magnitude = (magnitude >> 1) | (magnitude & 1);
  const double result = std::ldexp(static_cast<double>(static_cast<uint64_t>(magnitude)), dropped);
  return value < 0 ? -result : result;
}

std::optional<double> read_double(const std::string& text, int rounding) {
  // The process's own locale may spell the decimal point as a comma.
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  const int saved = std::fegetround();
  std::fesetround(rounding);
  char* end = nullptr;
  const double value = strtod_l(text.c_str(), &end, plain);
  std::fesetround(saved);
  if (end != text.c_str() + text.size()) return std::nullopt;
  return value;
}

std::optional<double> parse_magnitude(DType type, std::string_view digits) {
  if (digits == "inf") return std::numeric_limits<double>::infinity();
  if (digits == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (digits.empty() || (digits[0] != '.' && (digits[0] < '0' || digits[0] > '9'))) return std::nullopt;
  const std::string text(digits);
  if (type == DType::F64) return read_double(text, FE_TONEAREST);
  // Of the two neighbours take the odd one, so that narrowing it is the only rounding.
  const std::optional<double> below = read_double(text, FE_DOWNWARD);
  return below && (std::bit_cast<uint64_t>(*below) & 1) == 0 ? read_double(text, FE_UPWARD) : below;
}

std::optional<WideBits> parse_unsigned(std::string_view digits) {
  constexpr size_t kMaxDigits = 1000;
  const bool hex = digits.starts_with("0x") || digits.starts_with("0X");
  llvm::APInt value;
  // Reading takes quadratic time.
  if (digits.size() > kMaxDigits ||
      llvm::StringRef(digits.substr(hex ? 2 : 0)).getAsInteger(hex ? 16 : 10, value) ||
      value.getActiveBits() > kMaxIntegerWidth)
    return std::nullopt;
  return value.getActiveBits() <= 64 ? value.getZExtValue() : bits_of(value);
}

/// The bits of the type's greatest value.
WideBits greatest_bits(DType type) {
  const int width = bit_width(type) - (is_signed(type) ? 1 : 0);
  return width == 0 ? 0 : ~WideBits{0} >> (kMaxIntegerWidth - width);
}

}  // namespace

Wide min_value(DType type) { return is_signed(type) ? -max_value(type) - 1 : 0; }

Wide max_value(DType type) {
  const auto greatest = static_cast<Wide>(greatest_bits(type));
  if (greatest < 0) fail<InternalError>("the greatest {} has no place here", type);
  return greatest;
}

Scalar Scalar::from_bits(DType type, WideBits all_bits) {
  auto bits = static_cast<uint64_t>(all_bits);
  if (bit_width(type) > 64) {
    Scalar wide(type, bits);
    wide.high_bits_ = static_cast<uint64_t>(all_bits >> 64) & low_mask(bit_width(type) - 64);
    return wide;
  }
  if (type == DType::Bool) return from_bool((bits & 0xff) != 0);
  bits &= low_mask(bit_width(type));
  if (is_float(type) && (bits & low_mask(bit_width(type) - 1)) > infinity_bits(type)) {
    bits = quiet_nan_bits(type);
  }
  return {type, bits};
}

Scalar Scalar::from_int(DType type, Wide value) {
  if (type == DType::Bool) return from_bool(value != 0);
  if (type == DType::F64) return from_double(type, static_cast<double>(value));
  if (is_float(type)) return from_double(type, round_to_odd(value));
  if (type == DType::Index && value != static_cast<int64_t>(value)) throw IndexOverflow();
  return from_bits(type, value);
}

Scalar Scalar::from_double(DType type, double value) {
  if (type == DType::F32) {
    return {type, std::isnan(value) ? quiet_nan_bits(DType::F32)
                                    : std::bit_cast<uint32_t>(static_cast<float>(value))};
  }
  if (type == DType::F64) return from_bits(type, std::bit_cast<uint64_t>(value));
  if (is_half(type)) return {type, round_to_half(type, value)};
  if (type == DType::Bool) return from_bool(value != 0);
  if (!is_machine_int(type)) fail<InternalError>("a float cannot be converted to {}", type);
  if (std::isnan(value)) return {type, 0};
  if (bit_width(type) > 64) return saturated(type, value);
  const auto whole = static_cast<Wide>(std::clamp(value, -0x1p64, 0x1p64));
  return from_int(type, std::clamp(whole, min_value(type), max_value(type)));
}

std::optional<Scalar> Scalar::parse(DType type, std::string_view text) {
  if (type == DType::Bool) {
    if (text != "true" && text != "false") return std::nullopt;
    return from_bool(text == "true");
  }
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  if (is_float(type)) {
    const std::optional<double> magnitude = parse_magnitude(type, text);
    if (!magnitude) return std::nullopt;
    return from_double(type, negative ? -*magnitude : *magnitude);
  }
  const std::optional<WideBits> magnitude = parse_unsigned(text);
  const DType holder = type == DType::Index ? DType::I64 : type;
  const WideBits most = !negative ? greatest_bits(holder) : is_signed(holder) ? greatest_bits(holder) + 1 : 0;
  if (!magnitude || *magnitude > most) return std::nullopt;
  return from_bits(type, negative ? -*magnitude : *magnitude);
}

Wide Scalar::as_int() const {
  if (dtype_ == DType::Bool || is_unsigned(dtype_)) return static_cast<Wide>(all_bits());
  const int unused = kMaxIntegerWidth - bit_width(dtype_);
  return static_cast<Wide>(all_bits() << unused) >> unused;
}

double Scalar::as_double() const {
  if (dtype_ == DType::F32) return std::bit_cast<float>(static_cast<uint32_t>(bits_));
  if (dtype_ == DType::F64) return std::bit_cast<double>(bits_);
  return widen_half(dtype_, bits_);
}

bool Scalar::is_nan() const { return is_float(dtype_) && bits_ == quiet_nan_bits(dtype_); }

std::string Scalar::to_string() const {
  if (dtype_ == DType::Bool) return bits_ != 0 ? "true" : "false";
  if (is_unsigned(dtype_)) return fmt::format("{}", all_bits());
  if (!is_float(dtype_)) return fmt::format("{}", as_int());
  std::string text = dtype_ == DType::F64 ? fmt::format("{}", as_double())
                                          : fmt::format("{}", static_cast<float>(as_double()));
  if (text.find_first_of(".en") == std::string::npos) text += ".0";
  return text;
}

}  // namespace tenet
