#include "front/ops/random.h"

#include <cmath>
#include <numbers>

#include "ir/ops/elementwise.h"

namespace tenet::ops {

UOp random_bits(UOp key, const Sizes& sizes) {
  return binary(Op::Threefry, cast(positions_in(key.graph(), sizes), DType::U64), key);
}

UOp unit_interval(UOp bits, DType type) {
  if (!is_float(type)) fail("it gives floats, not {}", type);
  const int digits = fraction_bits(type) + 1;
  return times(cast(binary(Op::Shr, bits, constant_like(bits, 64 - digits)), type), std::ldexp(1, -digits));
}

UOp standard_normal(UOp bits) {
  return standard_normal(unit_interval(bits, DType::F32),
                         unit_interval(binary(Op::Shl, bits, constant_like(bits, 32)), DType::F32));
}

UOp standard_normal(UOp first, UOp second) {
  const UOp radius = unary(Op::Sqrt, unary(Op::Log, -first + 1) * -2);
  return radius * unary(Op::Cos, times(second, 2 * std::numbers::pi));
}

}  // namespace tenet::ops
