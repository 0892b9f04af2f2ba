#include "front/ops/indexing.h"

#include "front/ops/elementwise.h"
#include "front/ops/movement.h"
#include "front/ops/reduction.h"
#include "ir/core/typing.h"

namespace tenet::ops {
namespace {

/// How much smaller than `x` the positions are on every other axis.
Widths shortfall(UOp x, UOp positions, int64_t axis) {
  Widths widths{Sizes(rank(x)), Sizes(rank(x))};
  bool fits = rank(positions) == rank(x);
  for (int64_t other = 0; fits && other < rank(x); ++other) {
    if (other != axis) widths.after[other] = size_of(x, other) - size_of(positions, other);
    fits = widths.after[other].least() >= 0;
  }
  if (!fits) fail("positions of shape {} do not fit {}", to_string(positions.sizes()), type_of(x));
  return widths;
}

}  // namespace

UOp counted_from_front(UOp positions, const Size& size) {
  if (!is_machine_int(positions.dtype())) fail("positions must be integers, not {}", positions.dtype());
  if (is_unsigned(positions.dtype())) return positions;
  if (size.greatest() > max_value(positions.dtype())) positions = astype(positions, DType::I64);
  return where(is_negative(positions), positions + size_as(positions.graph(), size, positions.dtype()),
               positions);
}

UOp take(UOp x, UOp positions, int64_t axis) {
  axis = resolve_axis(axis, rank(x));
  const UOp list = along_axis(counted_from_front(positions, size_of(x, axis)), axis, rank(x));
  Sizes sizes = x.sizes();
  sizes[axis] = size_of(list, axis);
  return split_axis(x.graph().make(Op::Gather, {x, broadcast_to_sizes(list, sizes)}, axis), axis,
                    positions.sizes());
}

UOp gather(UOp x, UOp positions, int64_t axis) {
  axis = resolve_axis(axis, rank(x));
  const Sizes excess = shortfall(x, positions, axis).after;
  for (int64_t other = 0; other < rank(x); ++other)
    x = narrow(x, other, 0, size_of(x, other) - excess[other]);
  return x.graph().make(Op::Gather, {x, counted_from_front(positions, size_of(x, axis))}, axis);
}

UOp scatter(UOp x, UOp positions, UOp updates, int64_t axis) {
  axis = resolve_axis(axis, rank(x));
  const Widths widths = shortfall(x, positions, axis);
  if (updates.sizes() != positions.sizes()) {
    fail("positions of shape {} cannot place {}", to_string(positions.sizes()), type_of(updates));
  }
  const UOp places = astype(counted_from_front(positions, size_of(x, axis)), DType::I64);
  const UOp nowhere = constant_like(places, -1);
  return x.graph().make(Op::Scatter, {x, pad(places, widths, nowhere), pad(updates, widths)}, axis);
}

UOp reverse_prefixes(UOp x, int64_t axis, UOp lengths) {
  const UOp places = places_along(x, axis);
  const UOp sources = select(less_than(places, lengths), subtract(lengths + -1, places), places);
  return gather(x, broadcast_to_sizes(sources, x.sizes()), axis);
}

UOp true_positions(UOp mask, int64_t count) {
  Graph& graph = mask.graph();
  const UOp places = select(mask, cumsum(cast(mask, DType::I64), 0) + -1, graph.constant(DType::I64, count));
  return scatter(full(graph, {count}, Scalar::from_int(DType::I64, 0)), places, places_along(mask, 0), 0);
}

UOps coordinates_in(const Shape& shape, UOp positions) {
  UOps coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; positions = floor_div(positions, shape[axis]))
    coordinates[axis] = floor_mod(positions, shape[axis]);
  return coordinates;
}

}  // namespace tenet::ops
