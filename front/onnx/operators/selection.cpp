// Operators that pick elements by their values.

#include "front/onnx/operators/selection.h"

#include <algorithm>

#include "front/ops/reduction.h"
#include "front/ops/sorting.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

UOps top_k(const Call& call) {
  const int64_t axis = call.integer("axis", -1);
  const Size size = size_of(call[0], axis);
  Size count;
  if (call.opset >= 10 && call.is_computed(1)) {
    const UOp wanted = astype(view(call[1], {}), DType::I64);
    call.scope.require({all_within(wanted, 0, size).holds, wanted}, "cannot take ", " of its elements");
    count = smaller(call.scope.size_from(wanted, {size.greatest()}), size);
  } else {
    const Sizes given = call.opset < 10 ? Sizes{call.required<int64_t>("k")} : call.sizes(1);
    if (given.size() != 1) fail("input 1 must be one value, not {}", to_string(given));
    count = given[0];
  }
  if (count.least() < 0 || !never_exceeds(count, size))
    fail_for_want_of({SizeNeed::AtMost, count, size}, "cannot take {} of {} elements", count, size);
  const UOp order = first_in_order(call[0], axis, count, call.flag("largest", true));
  return {gather(call[0], order, axis), order};
}

UOp non_zero(const Call& call) {
  const UOp positions = positions_of(call, astype(call[0], DType::Bool));
  if (rank(call[0]) == 0) return narrow(unsqueeze(positions, {0}), 0, 0, 0);
  return stack(coordinates_in(call[0].sizes(), positions), 0);
}

UOp compress(const Call& call) {
  const std::optional<int64_t> axis = call.attribute<int64_t>("axis");
  const UOp x = axis ? call[0] : flatten(call[0]);
  if (call[1].dtype() != DType::Bool || rank(call[1]) != 1)
    fail("it needs a vector of bools, not {}", type_of(call[1]));
  const UOp positions = positions_of(call, call[1]);
  call.scope.require_within(positions, 0, size_of(x, axis.value_or(0)));
  return take(x, positions, axis.value_or(0));
}

/// For each row, how many come before it in dictionary order.
UOp row_ranks(UOp rows) {
  const UOp columns = places_along(rows, 1);
  const auto first_where = [&](UOp mask) {
    return amin(select(mask, columns, constant_like(columns, INT64_MAX)), {2});
  };
  const UOp first_less = first_where(less_than(rows, unsqueeze(rows, {1})));
  return count_along(less_than(first_less, swap_axes(first_less, 0, 1)), {1});
}

UOps unique(const Call& call) {
  const std::optional<int64_t> given = call.attribute<int64_t>("axis");
  const UOp x = given ? call[0] : flatten(call[0]);
  const int64_t axis = given.value_or(0);
  const Size length = size_of(x, axis);
  const UOp keys =
      rank(x) == 1 || length == 0 ? flatten(x) : row_ranks(view(move_axis(x, axis, 0), {length, -1}));

  const UOp order = argsort(keys, 0);
  const UOp sorted = take(keys, order, 0);
  const UOp is_new = binary(Op::Ne, sorted, shifted(sorted, 0, 1, constant_like(sorted, 0))) |
                     less(places_along(sorted, 0), 1);
  const UOp starts = positions_of(call, is_new);
  UOp firsts = take(order, starts, 0);
  UOp groups = take(cumsum(cast(is_new, DType::I64), 0) + -1, inverse_order(order, 0), 0);
  UOp counts = flip(shifted(flip(starts, 0), 0, 1, size_as(call.graph, length, DType::I64)), 0) - starts;
  if (!call.flag("sorted", true)) {
    const UOp by_appearance = argsort(firsts, 0);
    firsts = take(firsts, by_appearance, 0);
    counts = take(counts, by_appearance, 0);
    groups = take(inverse_order(by_appearance, 0), groups, 0);
  }
  return {take(x, firsts, axis), firsts, groups, counts};
}

}  // namespace

UOp count_along(UOp mask, const Ints& axes) { return sum(cast(mask, DType::I64), axes); }

UOp compacted(UOp mask, const Size& count) {
  const DType type = mask.shape().back() < INT32_MAX ? DType::I32 : DType::I64;
  const UOp places = cumsum(cast(mask, type), -1) + -1;
  const UOp zeros =
      full(mask.graph(), with_size(mask.sizes(), rank(mask) - 1, count), Scalar::from_int(DType::I64, 0));
  const UOps sources = {zeros, select(mask, places, constant_like(places, -1)),
                        broadcast_to_sizes(places_along(mask, -1), mask.sizes())};
  return mask.graph().make(Op::Scatter, sources, rank(mask) - 1);
}

UOp positions_of(const Call& call, UOp mask) {
  mask = flatten(mask);
  return compacted(mask, call.scope.size_from(count_along(mask, {0}), {mask.shape()[0]}));
}

UOps coordinates_in(const Sizes& sizes, UOp positions) {
  UOps coordinates(sizes.size());
  for (size_t axis = sizes.size(); axis-- > 0;) {
    const UOp size = size_as(positions.graph(), sizes[axis], DType::I64);
    coordinates[axis] = axis == 0 ? positions : binary(Op::FloorMod, positions, size);
    positions = binary(Op::FloorDiv, positions, size);
  }
  return coordinates;
}

constexpr OperatorTable kSelectionOperators = {
    {"TopK", 2, "axis largest sorted k<10", top_k},
    {"NonZero", 1, "", non_zero},
    {"Compress", 2, "axis", compress},
    {"Unique", 1, "axis sorted", unique},
};

}  // namespace tenet::onnx
