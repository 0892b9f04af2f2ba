#include "front/ops/sorting.h"

#include <bit>
#include <cmath>

#include "front/ops/reduction.h"
#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"

namespace tenet::ops {
namespace {

/// Up to here, comparing all pairs in one kernel beats a network of many.
constexpr int64_t kLongestCounted = 2048;
/// The same for a bound, which the size is likely to be well below.
constexpr int64_t kLargestCountedBound = 4096;
/// To find a few elements among this many times more, most are first ruled out by blocks.
constexpr int64_t kLeastRatioForBlocks = 32;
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

/// A bitonic network. Each merge first mirrors its run, so every comparison puts the lesser element first,
/// and an element whose partner is beyond the end stays where it is.
UOp order_by_network(UOp keys) {
  Graph& graph = keys.graph();
  const Size size = size_of(keys, -1);
  Ints masks;
  for (int64_t run = 2; run < 2 * size.greatest(); run *= 2) {
    for (int64_t distance = run / 2; distance > 0; distance /= 2)
      masks.push_back(2 * distance == run ? run - 1 : distance);
  }
  const UOp own = iota(graph, DType::I64, size);
  const auto compare = [&](const UOps& carried, const UOps& mask) {
    const UOp wanted = binary(Op::Xor, own, mask[0]);
    const UOp partners = where(less_than(wanted, size_as(graph, size, DType::I64)), wanted, own);
    const UOps others = {take(carried[0], partners, -1), take(carried[1], partners, -1)};
    const UOp stays =
        equal(comes_before(carried[0], carried[1], others[0], others[1]), less_than(own, partners));
    return UOps{where(stays, carried[0], others[0]), where(stays, carried[1], others[1])};
  };
  UOps sorted = {keys, broadcast_to_sizes(astype(own, size.greatest() < INT32_MAX ? DType::I32 : DType::I64),
                                          keys.sizes())};
  if (size.is_fixed()) {
    for (const int64_t mask : masks) sorted = compare(sorted, {constant_like(own, mask)});
  } else {
    sorted = scan(sorted, {int_vector(graph, masks)}, compare);
  }
  return astype(sorted[1], DType::I64);
}

UOp greatest_of_type(UOp x) { return constant_like(x, max_value(x.dtype())); }

UOp order_of_keys(UOp keys) {
  const Size size = size_of(keys, -1);
  if (is_unbounded(size)) fail_unfixed(size, "it must know how many elements it sorts");
  const bool is_short = size.greatest() <= (size.is_fixed() ? kLongestCounted : kLargestCountedBound);
  return is_short ? order_by_counting(keys) : order_by_network(keys);
}

/// Each pass finds the first of the elements that come after the last one found.
UOp first_by_passes(UOp keys, int64_t count) {
  const UOp places = places_along(keys, -1);
  const auto least = [&](UOp values, UOp among) {
    return amin(select(among, values, greatest_of_type(values)), {-1}, true);
  };
  UOps found;
  for (UOp remains = keys.graph().boolean(true); std::ssize(found) < count;) {
    const UOp key = least(keys, remains);
    found.push_back(least(places, elementwise(Op::And, {remains, equal(keys, key)})));
    remains = comes_before(key, found.back(), keys, places);
  }
  return concatenate(found, -1);
}

UOp first_of_keys(UOp keys, const Size& count);

/// The first `count` elements lie in the `count` blocks whose own first elements come first.
UOp first_by_blocks(UOp keys, int64_t count) {
  const Size size = size_of(keys, -1);
  const auto length =
      static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::sqrt(size.greatest() / count))));
  const Size number = larger(ceil_quotient(size, length), count);
  // The padding sorts last, since it has the greatest keys and places.
  const UOp padded = pad(keys, widths_on_axis(keys, -1, 0, number * length - size), greatest_of_type(keys));
  const UOp best = first_of_keys(amin(split_axis(padded, -1, {number, length}), {-1}), count);
  // In ascending order, so that equal keys keep theirs.
  const UOp blocks = gather(best, order_of_keys(best), -1);
  const UOp places =
      merge_with_next(add(unsqueeze(blocks * length, {-1}), iota(keys.graph(), DType::I64, length)), -2);
  return gather(places, first_of_keys(gather(padded, places, -1), count), -1);
}

UOp first_of_keys(UOp keys, const Size& count) {
  const Size size = size_of(keys, -1);
  const int64_t most = count.greatest();
  const bool is_among_many = most > 1 && !is_unbounded(size) &&
                             size.greatest() >= std::max(kLeastRatioForBlocks * most, kLongestCounted / 2);
  if (is_among_many) return narrow(first_by_blocks(keys, most), -1, 0, count);
  if (most > 0 && most <= kMostSelected) return narrow(first_by_passes(keys, most), -1, 0, count);
  return narrow(order_of_keys(keys), -1, 0, count);
}

}  // namespace

UOp argsort(UOp x, int64_t axis, bool descending) {
  const UOp keys = keys_of(swap_axes(x, axis, -1));
  return swap_axes(order_of_keys(descending ? unary(Op::Not, keys) : keys), axis, -1);
}

UOp first_in_order(UOp x, int64_t axis, const Size& count, bool descending) {
  const UOp keys = keys_of(swap_axes(x, axis, -1));
  return swap_axes(first_of_keys(descending ? unary(Op::Not, keys) : keys, count), axis, -1);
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
  for (int64_t distance = 1; distance < size_of(sorted, axis).greatest(); distance *= 2) {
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
