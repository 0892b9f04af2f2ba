#include "front/ops/sampling.h"

#include "front/ops/elementwise.h"
#include "front/ops/indexing.h"
#include "front/ops/movement.h"

namespace tenet::ops {
namespace {

/// `count` neighbours of each coordinate, each weighted by its distance.
Taps neighbours(UOp coordinates, int64_t count, UOp (*weight)(UOp)) {
  const UOp at = unsqueeze(coordinates, {-1});
  const UOp offsets = iota(at.graph(), at.dtype(), count) + (1 - count / 2);
  const UOp whole = unary(Op::Floor, at);
  const UOp ahead = subtract(offsets, at - whole);
  // `abs` would give the nearest tap no slope at a whole coordinate.
  return {cast(add(whole, offsets), DType::I64), weight(select(less(offsets, 1), -ahead, ahead))};
}

UOp cubic_weight(UOp distance) {
  constexpr double kA = -0.75;
  const UOp near = plus(times(distance, kA + 2), -(kA + 3)) * distance * distance + 1;
  const UOp far = times(((distance + -5) * distance + 8) * distance + -4, kA);
  return select(less(distance, 1), near, far);
}

}  // namespace

Taps nearest_taps(UOp coordinates) {
  const UOp at = unsqueeze(coordinates, {-1});
  return {cast(unary(Op::Round, at), DType::I64), broadcast_to_sizes(scalar_like(at, 1), at.sizes())};
}

Taps linear_taps(UOp coordinates) {
  return neighbours(coordinates, 2, [](UOp distance) { return -distance + 1; });
}

Taps cubic_taps(UOp coordinates) { return neighbours(coordinates, 4, cubic_weight); }

UOp weighted_samples(UOp x, std::span<const Taps> taps) {
  const int64_t count = std::ssize(taps);
  UOp flat = x.graph().constant(DType::I64, 0);
  UOp is_inside = x.graph().boolean(true);
  UOp weights = scalar_like(x, 1);
  Size elements = 1;
  Size combinations = 1;
  for (int64_t i = 0; i < count; ++i) {
    // Each axis's taps lie along an axis of their own, so that they broadcast to all combinations.
    Sizes parts(count, 1);
    parts[i] = size_of(taps[i].positions, 2);
    const UOp positions = split_axis(taps[i].positions, 2, parts);
    const int64_t size = dim(x, 2 + i);
    flat = add(flat * size, positions);
    is_inside = elementwise(Op::And, {is_inside, within(positions, size)});
    weights = multiply(weights, split_axis(taps[i].weights, 2, parts));
    elements = elements * size;
    combinations = combinations * parts[i];
  }
  const Size batch = size_of(x, 0);
  const Size channels = size_of(x, 1);
  const Size points = size_of(flat, 1);
  const UOp list = view(select(is_inside, flat, constant_like(flat, elements.constant())),
                        {batch, 1, points * combinations});
  const UOp values = gather(view(x, {batch, channels, elements}),
                            broadcast_to_sizes(list, {batch, channels, points * combinations}), 2);
  return multiply(split_axis(values, 2, {points, combinations}),
                  view(weights, {batch, 1, points, combinations}));
}

}  // namespace tenet::ops
