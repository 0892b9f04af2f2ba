#include "ir/eval/arithmetic.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "ir/core/any_width.h"
#include "ir/eval/math.h"

namespace tenet {
namespace {

/// For fewer elements, a function is run on each alone.
constexpr int64_t kLeastForColumns = 32;

template <class T>
bool compare(Op op, const T& a, const T& b) {
  if (op == Op::Lt) return a < b;
  if (op == Op::Le) return a <= b;
  return (a == b) == (op == Op::Eq);
}

/// Threefry-2x32 with 20 rounds. Word 0 of each argument and of the result is its low half.
uint64_t threefry(uint64_t counter, uint64_t key) {
  constexpr std::array kRotations = {13, 15, 26, 6, 17, 29, 16, 24};
  constexpr uint32_t kParity = 0x1bd11bda;
  const auto low = [](uint64_t x) { return static_cast<uint32_t>(x); };
  const std::array<uint32_t, 3> keys = {low(key), low(key >> 32), low(key) ^ low(key >> 32) ^ kParity};
  uint32_t a = low(counter) + keys[0];
  uint32_t b = low(counter >> 32) + keys[1];
  for (uint32_t round = 1; round <= 20; ++round) {
    a += b;
    b = std::rotl(b, kRotations[(round - 1) % 8]) ^ a;
    if (round % 4 != 0) continue;
    a += keys[round / 4 % 3];
    b += keys[(round / 4 + 1) % 3] + round / 4;
  }
  return uint64_t{b} << 32 | a;
}

/// The exact result, which the caller wraps to the type. Only a u64 product can exceed 127 bits. `count` is
/// `b` read as unsigned.
[[gnu::always_inline]] inline Wide integer_result(Op op, int width, Wide a, Wide b, uint64_t count) {
  const auto product = [&] { return static_cast<Wide>(WideBits(a) * WideBits(b)); };
  switch (op) {
    case Op::Neg: return -a;
    case Op::Abs: return a < 0 ? -a : a;
    case Op::Not: return width == 1 ? 1 - a : ~a;
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return product();
    case Op::MulHi: return product() >> width;
    case Op::FloorDiv: return floor_div(a, b);
    case Op::FloorMod: return floor_mod(a, b);
    case Op::TruncDiv: return b == 0 ? 0 : a / b;
    case Op::TruncMod: return b == 0 ? a : a % b;
    case Op::Max: return std::max(a, b);
    case Op::Min: return std::min(a, b);
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::Shl: return count >= width ? 0 : a << count;
    case Op::Shr: return a >> std::min<uint64_t>(count, width);
    case Op::Threefry: return threefry(static_cast<uint64_t>(a), count);
    case Op::Dot2: return Wide{static_cast<int16_t>(a)} * static_cast<int16_t>(b) + (a >> 16) * (b >> 16);
    default: fail<InternalError>("`{}` is not an integer op", op);
  }
}

/// `apply` to integers of more than 64 bits.
Scalar apply_to_wide(Op op, DType result, std::span<const Scalar> operands) {
  const auto width = static_cast<unsigned>(bit_width(operands[0].dtype()));
  const llvm::APSInt a = exact_value(operands.front());
  const llvm::APSInt b = exact_value(operands.back());
  if (has_flag(op, Comparison)) return Scalar::from_bool(compare(op, a, b));
  const auto count = static_cast<unsigned>(std::min<WideBits>(operands.back().all_bits(), width));
  const auto quotient = [&](llvm::APInt::Rounding rounding) {
    return b.isZero() ? b : llvm::APSInt(llvm::APIntOps::RoundingSDiv(a, b, rounding), false);
  };
  using enum llvm::APInt::Rounding;
  switch (op) {
    case Op::Cast:
    case Op::Bitcast: return cast_of(result, a);
    case Op::Neg: return cast_of(result, -a);
    case Op::Abs: return cast_of(result, a.isNegative() ? -a : a);
    case Op::Not: return cast_of(result, ~a);
    case Op::Add: return cast_of(result, a + b);
    case Op::Sub: return cast_of(result, a - b);
    case Op::Mul: return cast_of(result, a * b);
    case Op::MulHi: return cast_of(result, (a * b) >> width);
    case Op::FloorDiv: return cast_of(result, quotient(DOWN));
    case Op::FloorMod: return cast_of(result, a - quotient(DOWN) * b);
    case Op::TruncDiv: return cast_of(result, quotient(TOWARD_ZERO));
    case Op::TruncMod: return cast_of(result, a - quotient(TOWARD_ZERO) * b);
    case Op::Max: return cast_of(result, std::max(a, b));
    case Op::Min: return cast_of(result, std::min(a, b));
    case Op::And: return cast_of(result, a & b);
    case Op::Or: return cast_of(result, a | b);
    case Op::Xor: return cast_of(result, a ^ b);
    case Op::Shl: return cast_of(result, a << count);
    case Op::Shr: return cast_of(result, a >> count);
    default: fail<InternalError>("`{}` is not an integer op", op);
  }
}

double maximum(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return std::numeric_limits<double>::quiet_NaN();
  if (a == b) return std::signbit(a) ? b : a;
  return a < b ? b : a;
}

/// a * b + c for f16 and bf16. The product is exact, and the sum is rounded to odd, so that
/// the caller's narrowing is the only rounding that shows.
double half_fma(double a, double b, double c) {
  const double product = a * b;
  const double sum = product + c;
  if (!std::isfinite(sum) || (std::bit_cast<uint64_t>(sum) & 1) != 0) return sum;
  const double c_part = sum - product;
  const double error = (product - (sum - c_part)) + (c - c_part);
  return error == 0 ? sum : std::nextafter(sum, std::copysign(HUGE_VAL, error));
}

/// The result in f64, which the caller rounds to the type. For + - * / and sqrt that second rounding is
/// harmless, because f64 has more than twice the precision of every narrower type, plus two bits.
[[gnu::always_inline]] inline double float_result(Op op, DType type, double a, double b, double c) {
  switch (op) {
    case Op::Neg: return -a;
    case Op::Abs: return std::abs(a);
    case Op::Sqrt: return std::sqrt(a);
    case Op::Floor: return std::floor(a);
    case Op::Ceil: return std::ceil(a);
    case Op::Trunc: return std::trunc(a);
    case Op::Round: return std::nearbyint(a);
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Max: return maximum(a, b);
    case Op::Min: return -maximum(-a, -b);
    case Op::Fma:
      if (type == DType::F32) return std::fmaf(a, b, c);
      return type == DType::F64 ? std::fma(a, b, c) : half_fma(a, b, c);
    default: fail<InternalError>("`{}` is not a float op", op);
  }
}

/// Does the work of `apply_each` if `op` is one of `kOps`, in a loop that has no switch left. `compute` takes
/// the op, the first operand and the last.
template <class In, class Out, Op... kOps>
bool apply_hoisted(Op op, std::span<const Array* const> operands, Array& result, int64_t count,
                   const auto& compute) {
  const auto run = [&](auto known) {
    const auto* a = reinterpret_cast<const In*>(operands.front()->data());
    const auto* b = reinterpret_cast<const In*>(operands.back()->data());
    auto* out = reinterpret_cast<Out*>(result.data());
    for (int64_t i = 0; i < count; ++i) out[i] = static_cast<Out>(compute(known(), a[i], b[i]));
    return true;
  };
  return ((op == kOps && run(std::integral_constant<Op, kOps>())) || ...);
}

template <class Float, class Bits>
bool apply_to_floats(Op op, std::span<const Array* const> operands, Array& result, int64_t count) {
  using enum Op;
  const DType type = result.dtype();
  if (op == Fma) {
    const auto operand = [&](size_t k) { return reinterpret_cast<const Float*>(operands[k]->data()); };
    const std::array in{operand(0), operand(1), operand(2)};
    auto* out = reinterpret_cast<Float*>(result.data());
    for (int64_t i = 0; i < count; ++i) out[i] = std::fma(in[0][i], in[1][i], in[2][i]);
    return true;
  }
  const auto value = [type](Op known, double a, double b) { return float_result(known, type, a, b, 0); };
  const auto same = [](Op /*known*/, double a, double /*b*/) { return a; };
  const auto bits = [](Op /*known*/, Float a, Float /*b*/) {
    return std::bit_cast<Bits>(std::isnan(a) ? std::numeric_limits<Float>::quiet_NaN() : a);
  };
  return apply_hoisted<Float, Float, Add, Sub, Mul, Div, Max, Min, Abs, Trunc, Neg, Sqrt, Floor, Round>(
             op, operands, result, count, value) ||
         apply_hoisted<Float, uint8_t, Lt, Le, Eq, Ne>(op, operands, result, count, compare<double>) ||
         apply_hoisted<Float, Bits, Bitcast>(op, operands, result, count, bits) ||
         (type == DType::F64 && apply_hoisted<Float, double, Cast>(op, operands, result, count, same)) ||
         (type == DType::F32 && apply_hoisted<Float, float, Cast>(op, operands, result, count, same));
}

template <class Int>
bool apply_to_integers(Op op, std::span<const Array* const> operands, Array& result, int64_t count) {
  using enum Op;
  const auto value = [](Op known, Int a, Int b) {
    return known == Bitcast
               ? a
               : integer_result(known, 8 * sizeof(Int), a, b, static_cast<std::make_unsigned_t<Int>>(b));
  };
  return apply_hoisted<Int, Int, Add, Sub, Mul, Max, Min, And, Or, Xor, Shl, Shr, Dot2, Bitcast>(
             op, operands, result, count, value) ||
         apply_hoisted<Int, uint8_t, Lt, Le, Eq, Ne>(op, operands, result, count, compare<Int>);
}

template <size_t kBytes>
void select_each(std::span<const Array* const> operands, Array& result, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const Array& side = *operands[operands[0]->data()[i] != std::byte{0} ? 1 : 2];
    std::memmove(result.data() + i * kBytes, side.data() + i * kBytes, kBytes);
  }
}

}  // namespace

Scalar apply(Op op, DType result, std::span<const Scalar> operands) {
  const Scalar& first = operands[0];
  const bool floats = is_float(first.dtype());
  if (op == Op::Where) return operands[first.bits() != 0 ? 1 : 2];
  if (bit_width(first.dtype()) > 64) return apply_to_wide(op, result, operands);
  if (op == Op::Bitcast) return Scalar::from_bits(result, first.bits());
  if (op == Op::Cast) {
    return floats ? Scalar::from_double(result, first.as_double()) : Scalar::from_int(result, first.as_int());
  }
  const uint8_t flags = info(op).flags;
  if ((flags & Comparison) != 0) {
    return Scalar::from_bool(floats ? compare(op, first.as_double(), operands[1].as_double())
                                    : compare(op, first.as_int(), operands[1].as_int()));
  }
  if ((flags & Transcendental) != 0) return call_math(op, operands);
  if (!floats) {
    const Scalar& last = operands.back();
    return Scalar::from_int(
        result, integer_result(op, bit_width(first.dtype()), first.as_int(), last.as_int(), last.bits()));
  }
  const auto number = [&](size_t i) { return i < operands.size() ? operands[i].as_double() : 0; };
  return Scalar::from_double(result, float_result(op, result, number(0), number(1), number(2)));
}

void apply_each(Op op, std::span<const Array* const> operands, Array& result, int64_t count) {
  using enum Op;
  const DType type = result.dtype();
  const DType from = operands[0]->dtype();
  if (op == Where && byte_size(type) == 1) return select_each<1>(operands, result, count);
  if (op == Where && byte_size(type) == 2) return select_each<2>(operands, result, count);
  if (op == Where && byte_size(type) == 4) return select_each<4>(operands, result, count);
  if (op == Where && byte_size(type) == 8) return select_each<8>(operands, result, count);
  if (has_flag(op, Transcendental) && count >= kLeastForColumns)
    return call_math_on_each(op, operands, result, count);
  const auto of_bools = [](Op known, uint8_t a, uint8_t b) {
    return integer_result(known, 1, a != 0 ? 1 : 0, b != 0 ? 1 : 0, 0);
  };
  if (from == DType::Bool &&
      apply_hoisted<uint8_t, uint8_t, And, Or, Not, Max>(op, operands, result, count, of_bools))
    return;
  if ((from == DType::F32 && apply_to_floats<float, uint32_t>(op, operands, result, count)) ||
      (from == DType::F64 && apply_to_floats<double, uint64_t>(op, operands, result, count)) ||
      (from == DType::I8 && apply_to_integers<int8_t>(op, operands, result, count)) ||
      (from == DType::U8 && apply_to_integers<uint8_t>(op, operands, result, count)) ||
      (from == DType::I16 && apply_to_integers<int16_t>(op, operands, result, count)) ||
      (from == DType::U16 && apply_to_integers<uint16_t>(op, operands, result, count)) ||
      (from == DType::I32 && apply_to_integers<int32_t>(op, operands, result, count)) ||
      (from == DType::U32 && apply_to_integers<uint32_t>(op, operands, result, count)) ||
      (from == DType::I64 && apply_to_integers<int64_t>(op, operands, result, count)) ||
      (from == DType::U64 && apply_to_integers<uint64_t>(op, operands, result, count)))
    return;
  std::array<Scalar, 3> values;
  for (int64_t i = 0; i < count; ++i) {
    // Made in place: copying a Scalar that was just written stalls the processor.
    for (size_t k = 0; k < operands.size(); ++k) new (&values[k]) Scalar(operands[k]->at(i));
    result.set(i, apply(op, type, std::span(values).first(operands.size())));
  }
}

Scalar identity(ReduceKind kind, DType type) {
  if (combiner(kind) == Op::Add) return Scalar::from_int(type, 0);
  const std::optional<Scalar> neutral = neutral_element(combiner(kind), type);
  if (!neutral) fail("`{}` is not defined on {}", kind, type);
  return *neutral;
}

std::optional<Scalar> neutral_element(Op op, DType type) {
  if (op == Op::Mul) return Scalar::from_int(type, 1);
  if (op == Op::And) return Scalar::from_int(type, -1);
  if (op != Op::Max && op != Op::Min) return Scalar::parse(type, type == DType::Bool ? "false" : "-0");
  if (type == DType::Index) return std::nullopt;
  if (is_float(type)) return Scalar::from_double(type, op == Op::Max ? -HUGE_VAL : HUGE_VAL);
  return Scalar::from_int(type, op == Op::Max ? min_value(type) : max_value(type));
}

Wide floor_div(Wide dividend, Wide divisor) {
  if (divisor == 0) return 0;
  const Wide quotient = dividend / divisor;
  return (dividend < 0) != (divisor < 0) && quotient * divisor != dividend ? quotient - 1 : quotient;
}

Wide floor_mod(Wide dividend, Wide divisor) {
  if (divisor == 0) return dividend;
  const Wide remainder = dividend % divisor;
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

}  // namespace tenet
