// Operators that pick elements by their values. Where that decides a size, the size is worked out now.

#include <algorithm>
#include <cmath>

#include "front/onnx/operator.h"
#include "front/ops/reduction.h"
#include "front/ops/sorting.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

UOp count_along(UOp mask, const Ints& axes) { return sum(cast(mask, DType::I64), axes); }

/// The row-major positions of the true elements.
UOp positions_of(const Call& call, UOp mask) {
  mask = flatten(mask);
  const int64_t count = call.count(count_along(mask, {0}));
  const UOp places =
      select(mask, cumsum(cast(mask, DType::I64), 0) + -1, call.graph.constant(DType::I64, count));
  return scatter(full(call.graph, {count}, Scalar::from_int(DType::I64, 0)), places, places_along(mask, 0),
                 0);
}

/// The coordinates, in a tensor of this shape, of row-major positions: one tensor for each axis.
UOps coordinates_in(const Shape& shape, UOp positions) {
  UOps coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; positions = floor_div(positions, shape[axis]))
    coordinates[axis] = floor_mod(positions, shape[axis]);
  return coordinates;
}

UOps top_k(const Call& call) {
  const int64_t axis = call.integer("axis", -1);
  const int64_t count = call.opset < 10 ? call.required<int64_t>("k") : call.number(1);
  if (const Size size = size_of(call[0], axis); count < 0 || count > size.least())
    fail_for_want_of({SizeNeed::AtMost, count, size}, "cannot take {} of {} elements", count, size);
  const UOp order = first_in_order(call[0], axis, count, call.flag("largest", true));
  return {gather(call[0], order, axis), order};
}

UOp non_zero(const Call& call) {
  const UOp positions = positions_of(call, astype(call[0], DType::Bool));
  if (rank(call[0]) == 0) return narrow(unsqueeze(positions, {0}), 0, 0, 0);
  return stack(coordinates_in(call[0].shape(), positions), 0);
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
  const int64_t length = dim(x, axis);
  const UOp keys =
      rank(x) == 1 || length == 0 ? flatten(x) : row_ranks(view(move_axis(x, axis, 0), {length, -1}));

  const UOp order = argsort(keys, 0);
  const UOp sorted = take(keys, order, 0);
  const UOp is_new = binary(Op::Ne, sorted, shifted(sorted, 0, 1, constant_like(sorted, 0))) |
                     less(places_along(sorted, 0), 1);
  const UOp starts = positions_of(call, is_new);
  UOp firsts = take(order, starts, 0);
  UOp groups = take(cumsum(cast(is_new, DType::I64), 0) + -1, inverse_order(order, 0), 0);
  UOp counts = flip(shifted(flip(starts, 0), 0, 1, constant_like(starts, length)), 0) - starts;
  if (!call.flag("sorted", true)) {
    const UOp by_appearance = argsort(firsts, 0);
    firsts = take(firsts, by_appearance, 0);
    counts = take(counts, by_appearance, 0);
    groups = take(inverse_order(by_appearance, 0), groups, 0);
  }
  return {take(x, firsts, axis), firsts, groups, counts};
}

/// Intersection over union of each pair of `count` boxes, from the four numbers of each as [..., count].
UOp overlaps(const UOps& numbers, bool are_centred) {
  UOp area = scalar_like(numbers[0], 1);
  UOp shared = area;
  for (size_t axis = 0; axis < 2; ++axis) {
    const UOp a = numbers[axis];
    const UOp b = numbers[axis + 2];
    const UOp low = are_centred ? a - times(b, 0.5) : minimum(a, b);
    const UOp high = are_centred ? a + times(b, 0.5) : maximum(a, b);
    const UOp common = minimum(unsqueeze(high, {-1}), unsqueeze(high, {-2})) -
                       maximum(unsqueeze(low, {-1}), unsqueeze(low, {-2}));
    area = area * (high - low);
    shared = shared * maximum(common, scalar_like(common, 0));
  }
  return shared / (add(unsqueeze(area, {-1}), unsqueeze(area, {-2})) - shared);
}

UOp scalar_input(const Call& call, size_t position, UOp otherwise) {
  return call.optional(position) ? view(call[position], {}) : otherwise;
}

/// Which of the `candidates` stay. `order` has their boxes for each class, the best first.
UOp survivors(const Call& call, UOp order, UOp candidates) {
  UOps numbers;
  for (int64_t i = 0; i < 4; ++i)
    numbers.push_back(
        gather(broadcast_to_sizes(swap_axes(narrow(call[0], 2, i, 1), 1, 2), call[1].sizes()), order, 2));
  const UOp collides = less_than(scalar_input(call, 3, scalar_like(call[0], 0)),
                                 overlaps(numbers, call.flag("center_point_box")));
  const UOp beats =
      elementwise(Op::And, {collides, less_than(places_along(collides, 3), places_along(collides, 2))});

  // A box stays unless a better one that stays beats it. Each round settles at least one more.
  UOp kept = candidates;
  for (UOp before; !before || call.count(count_along(binary(Op::Ne, kept, before), {0, 1, 2})) != 0;) {
    before = kept;
    kept = candidates & less(count_along(elementwise(Op::And, {beats, unsqueeze(before, {2})}), {3}), 1);
  }
  return kept;
}

UOp suppress_non_maxima(const Call& call) {
  const UOp scores = call[1];
  if (rank(scores) != 3 || call[0].sizes() != Sizes{size_of(scores, 0), size_of(scores, 2), 4})
    fail("the boxes {} do not suit the scores {}", type_of(call[0]), type_of(scores));
  const UOp lowest = scalar_like(scores, -INFINITY);
  const UOp is_candidate = less_than(scalar_input(call, 4, lowest), scores);
  const UOp available = count_along(is_candidate, {2});
  const UOp ranking = argsort(select(is_candidate, scores, lowest), 2, true);
  const int64_t wanted = call.optional(2) ? std::max<int64_t>(call.number(2), 0) : 0;

  // The work is quadratic, and only the first survivors count, so it takes as few of the best as yield them.
  const int64_t most = std::max<int64_t>(call.count(amax(available, {0, 1})), 0);
  UOp order;
  UOp kept;
  for (int64_t count = std::min(wanted, most);;) {
    count = std::min(2 * count, most);
    order = narrow(ranking, 2, 0, count);
    kept = survivors(call, order, gather(is_candidate, order, 2));
    const UOp lacks =
        less(count_along(kept, {2}), wanted) & less_than(constant_like(available, count), available);
    if (call.count(count_along(lacks, {0, 1})) == 0) break;
  }
  kept = kept & elementwise(Op::Le, {cumsum(cast(kept, DType::I64), 2), constant_like(order, wanted)});

  const UOp positions = positions_of(call, kept);
  UOps columns = coordinates_in(kept.shape(), positions);
  columns.back() = take(flatten(order), positions, 0);
  return stack(columns, 1);
}

}  // namespace

constexpr OperatorTable kSelectionOperators = {
    {"TopK", 2, "axis largest sorted k<10", top_k},
    {"NonZero", 1, "", non_zero},
    {"Compress", 2, "axis", compress},
    {"Unique", 1, "axis sorted", unique},
    {"NonMaxSuppression", 5, "center_point_box", suppress_non_maxima},
};

}  // namespace tenet::onnx
