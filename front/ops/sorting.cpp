#include "front/ops/sorting.h"

#include <bit>

#include "front/ops/reduction.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"

namespace tenet::ops {
namespace {

/// Up to here, comparing all pairs in one kernel beats a network of many.
constexpr int64_t kLongestCounted = 2048;
/// Up to this many elements are found one at a time, which beats sorting them all.
constexpr int64_t kMostSelected = 16;
/// While either the updates or their places are this few, comparing all pairs beats sorting.
constexpr int64_t kLongestCompared = 32;

/// Integers in the same order as the elements.
UOp keys_of(UOp x) {
  if (x.dtype() == DType::Bool) return cast(x, DType::U8);
  if (!is_float(x.dtype())) return x;
  const UOp wide = widen(x);
  const DType type = wide.dtype() == DType::F64 ? DType::I64 : DType::I32;
  const UOp bits = x.graph().make(Op::Bitcast, {unary(Op::Abs, wide)}, type);
  return where(is_negative(wide), -bits, bits);
}

UOp comes_before(UOp key, UOp place, UOp other_key, UOp other_place) {
  return elementwise(Op::Or, {less_than(key, other_key),
                              elementwise(Op::And, {equal(key, other_key), less_than(place, other_place)})});
}

/// Each element's place is the number of those that come before it.
UOp order_by_counting(UOp keys) {
  const UOp places = iota(keys.graph(), DType::I32, size_of(keys, -1));
  const UOp before =
      comes_before(unsqueeze(keys, {-2}), places, unsqueeze(keys, {-1}), unsqueeze(places, {-1}));
  return inverse_order(sum(cast(before, DType::I32), {-1}), -1);
}

/// A bitonic network. The padding sorts last, since it has the greatest keys and places.
UOp order_by_network(UOp keys) {
  Graph& graph = keys.graph();
  const int64_t size = dim(keys, -1);
  const auto whole = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(size)));
  keys = pad(keys, widths_on_axis(keys, -1, 0, whole - size), constant_like(keys, max_value(keys.dtype())));
  const UOp own = iota(graph, DType::I64, whole);
  UOp places = broadcast_to_sizes(own, keys.sizes());
  for (int64_t run = 2; run <= whole; run *= 2) {
    for (int64_t distance = run / 2; distance > 0; distance /= 2) {
      // The first step of a merge mirrors the run, so every comparison puts the lesser element first.
      const UOp partners = binary(Op::Xor, own, constant_like(own, 2 * distance == run ? run - 1 : distance));
      const UOp other_keys = take(keys, partners, -1);
      const UOp other_places = take(places, partners, -1);
      const UOp stays = equal(comes_before(keys, places, other_keys, other_places), less_than(own, partners));
      keys = where(stays, keys, other_keys);
      places = where(stays, places, other_places);
    }
  }
  return narrow(places, -1, 0, size);
}

}  // namespace

UOp argsort(UOp x, int64_t axis, bool descending) {
  const UOp ascending = keys_of(swap_axes(x, axis, -1));
  const UOp keys = descending ? unary(Op::Not, ascending) : ascending;
  return swap_axes(dim(x, axis) <= kLongestCounted ? order_by_counting(keys) : order_by_network(keys), axis,
                   -1);
}

UOp first_in_order(UOp x, int64_t axis, int64_t count, bool descending) {
  if (count == 0 || count > kMostSelected) return narrow(argsort(x, axis, descending), axis, 0, count);
  const UOp keys = descending ? unary(Op::Not, keys_of(x)) : keys_of(x);
  const UOp places = places_along(x, axis);
  const auto least = [&](UOp values, UOp among) {
    return amin(select(among, values, constant_like(values, max_value(values.dtype()))), {axis}, true);
  };
  // Each pass finds the first of the elements that come after the last one found.
  UOps found;
  for (UOp remains = x.graph().boolean(true); std::ssize(found) < count;) {
    const UOp key = least(keys, remains);
    found.push_back(least(places, elementwise(Op::And, {remains, equal(keys, key)})));
    remains = comes_before(key, found.back(), keys, places);
  }
  return concatenate(found, axis);
}

UOp inverse_order(UOp order, int64_t axis) {
  const UOp places = broadcast_to_sizes(places_along(order, axis), order.sizes());
  return scatter(places, order, places, axis);
}

UOp scatter_merging(Op op, UOp x, UOp positions, UOp updates, int64_t axis) {
  const auto spread = [&](UOp narrower) { return broadcast_to_sizes(narrower, updates.sizes()); };
  positions = astype(counted_from_front(positions, size_of(x, axis)), DType::I64);
  const UOp order = argsort(positions, axis);
  const UOp sorted = gather(positions, order, axis);
  // A running merge within each run of equal positions leaves the whole in its last, which wins the scatter.
  UOp merged = gather(updates, spread(order), axis);
  for (int64_t distance = 1; distance < dim(sorted, axis); distance *= 2) {
    const UOp is_same = equal(sorted, shifted(sorted, axis, distance, constant_like(sorted, INT64_MIN)));
    merged = select(is_same, binary(op, shifted(merged, axis, distance, constant_like(merged, 0)), merged),
                    merged);
  }
  return scatter(x, spread(sorted), binary(op, gather(x, spread(sorted), axis), merged), axis);
}

UOp scatter_sum(const Sizes& sizes, UOp positions, UOp updates, int64_t axis) {
  const Size count = size_of(positions, axis);
  // Positions that are the same along other axes need sorting only once.
  if (positions.op() == Op::Expand && size_of(positions[0], axis) == count) positions = positions[0];
  positions = astype(positions, DType::I64);
  const UOp zeros = full(updates.graph(), sizes, Scalar::from_int(updates.dtype(), 0));
  if (count.is_fixed() && std::min(count.constant(), sizes[axis].greatest()) > kLongestCompared) {
    const UOp beyond = constant_like(positions, sizes[axis].greatest());
    return astype(scatter_merging(Op::Add, widen(zeros), select(is_negative(positions), beyond, positions),
                                  widen(updates), axis),
                  updates.dtype());
  }
  const UOp is_there = equal(unsqueeze(positions, {axis}), unsqueeze(places_along(zeros, axis), {axis + 1}));
  Sizes pairs = updates.sizes();
  pairs.insert(pairs.begin() + axis, sizes[axis]);
  return sum(broadcast_to_sizes(select(is_there, unsqueeze(updates, {axis}), scalar_like(updates, 0)), pairs),
             {axis + 1});
}

}  // namespace tenet::ops
