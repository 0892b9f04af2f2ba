#include "ir/core/any_width.h"

#include <llvm/ADT/APFloat.h>

#include <array>

namespace tenet {
namespace {

constexpr unsigned kExactWidth = 2 * kMaxIntegerWidth + 1;

const llvm::fltSemantics& semantics_of(DType type) {
  if (is_half(type)) return type == DType::F16 ? llvm::APFloat::IEEEhalf() : llvm::APFloat::BFloat();
  return type == DType::F32 ? llvm::APFloat::IEEEsingle() : llvm::APFloat::IEEEdouble();
}

}  // namespace

WideBits bits_of(const llvm::APInt& value) {
  const llvm::APInt low = value.zextOrTrunc(kMaxIntegerWidth);
  return WideBits{low.extractBitsAsZExtValue(64, 64)} << 64 | low.extractBitsAsZExtValue(64, 0);
}

llvm::APSInt exact_value(Scalar integer) {
  const DType type = integer.dtype();
  const std::array words = {integer.bits(), static_cast<uint64_t>(integer.all_bits() >> 64)};
  const llvm::APInt own(bit_width(type), words);
  const bool has_sign = is_signed(type) || type == DType::Index;
  return llvm::APSInt(has_sign ? own.sext(kExactWidth) : own.zext(kExactWidth), false);
}

Scalar cast_of(DType type, const llvm::APSInt& value) {
  if (type == DType::Bool) return Scalar::from_bool(!value.isZero());
  if (type == DType::Index && !value.isSignedIntN(64)) throw IndexOverflow();
  if (!is_float(type)) return Scalar::from_bits(type, bits_of(value));
  llvm::APFloat rounded(semantics_of(type));
  rounded.convertFromAPInt(value, true, llvm::APFloat::rmNearestTiesToEven);
  return Scalar::from_bits(type, bits_of(rounded.bitcastToAPInt()));
}

Scalar saturated(DType type, double value) {
  llvm::APSInt whole(bit_width(type), is_unsigned(type));
  bool is_exact = false;
  // Out of range, it reports a failure and leaves the nearest value.
  llvm::APFloat(value).convertToInteger(whole, llvm::APFloat::rmTowardZero, &is_exact);
  return Scalar::from_bits(type, bits_of(whole));
}

}  // namespace tenet
