// Small unsigned codes, packed into words along an axis with the least significant bit first.

#include <bit>

#include "front/onnx/operator.h"
#include "front/ops/reduction.h"
#include "ir/eval/arithmetic.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

constexpr int64_t kMostCodeBits = 8;

/// The codes of a group are the digits of one number.
struct Packing {
  int64_t radix = 0;
  Ints place_values;
  int64_t limit = 1;  ///< of a group's number

  int64_t group_size() const { return std::ssize(place_values); }
  int64_t group_bits() const { return std::bit_width(static_cast<uint64_t>(limit - 1)); }
};

Packing packing_of(const Call& call) {
  const std::optional<int64_t> bits = call.attribute<int64_t>("bits");
  if (bits && (*bits < 1 || *bits > kMostCodeBits || call.flag("radix") || call.flag("group_size")))
    fail("it needs `bits` from 1 to {}, or else `radix` and `group_size`", kMostCodeBits);
  Packing packing{.radix = bits ? int64_t{1} << *bits : call.required<int64_t>("radix")};
  const int64_t size = bits ? 1 : call.required<int64_t>("group_size");
  if (packing.radix < 2 || packing.radix > 1 << kMostCodeBits || size < 1)
    fail("there are no groups of {} codes in the radix {}", size, packing.radix);
  while (packing.group_size() < size) {
    if (packing.limit > INT64_MAX / packing.radix) fail("a group of {} codes does not fit in 63 bits", size);
    packing.place_values.push_back(packing.limit);
    packing.limit *= packing.radix;
  }
  return packing;
}

/// Cuts the last axis into rows of this length, and fills the last row with zeros.
UOp in_rows_of(UOp x, int64_t length) {
  const Size count = ceil_quotient(size_of(x, -1), length);
  return split_axis(pad(x, widths_on_axis(x, -1, 0, count * length - size_of(x, -1))), -1, {count, length});
}

/// The low `from` bits of each i64 along the last axis, read as one stream in pieces of `to` bits.
UOp regrouped_bits(UOp numbers, int64_t from, int64_t to) {
  const auto shifts = [&](int64_t count) { return iota(numbers.graph(), DType::I64, count); };
  const UOp bits = elementwise(Op::Shr, {unsqueeze(numbers, {-1}), shifts(from)}) & constant_like(numbers, 1);
  return sum(elementwise(Op::Shl, {in_rows_of(merge_with_next(bits, -2), to), shifts(to)}), {-1});
}

int64_t word_bits(DType type) {
  if (type != DType::U8 && type != DType::U32) fail("its words must be u8 or u32, not {}", type);
  return bit_width(type);
}

UOp pack_codes(const Call& call) {
  if (call[0].dtype() != DType::U8) fail("its codes must be u8, not {}", call[0].dtype());
  const Packing packing = packing_of(call);
  const int64_t axis = call.integer("axis", -1);
  const DType word = call.type("output_type", DType::U8);
  call.scope.require_within(call[0], 0, packing.radix);
  const UOp digits = in_rows_of(cast(move_axis(call[0], axis, -1), DType::I64), packing.group_size());
  const UOp groups = sum(multiply(digits, int_vector(call.graph, packing.place_values)), {-1});
  return move_axis(cast(regrouped_bits(groups, packing.group_bits(), word_bits(word)), word), -1, axis);
}

UOp unpack_codes(const Call& call) {
  const Packing packing = packing_of(call);
  const int64_t axis = call.integer("axis", -1);
  const int64_t width = word_bits(call[0].dtype());
  const int64_t count = call.number(1);
  if (count < 0 || count > kMaxElements) fail("it cannot give {} codes", count);
  const Size groups = ceil_quotient(count, packing.group_size());
  if (size_of(call[0], axis) != ceil_quotient(groups * packing.group_bits(), width))
    fail("axis {} of {} does not hold {} codes", axis, type_of(call[0]), count);
  const UOp words = cast(move_axis(call[0], axis, -1), DType::I64);
  const UOp numbers = narrow(regrouped_bits(words, width, packing.group_bits()), -1, 0, groups);
  if (!std::has_single_bit(static_cast<uint64_t>(packing.limit)))
    call.scope.require_within(numbers, 0, packing.limit);
  const UOp digits = floor_mod(divide(unsqueeze(numbers, {-1}), int_vector(call.graph, packing.place_values)),
                               packing.radix);
  return move_axis(cast(narrow(merge_with_next(digits, -2), -1, 0, count), DType::U8), -1, axis);
}

}  // namespace

constexpr OperatorTable kPackingOperators = {
    {"Pack", 1, "axis bits group_size radix output_type=TYPE", pack_codes},
    {"Unpack", 2, "axis bits group_size radix", unpack_codes},
};

}  // namespace tenet::onnx
