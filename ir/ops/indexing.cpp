#include "ir/ops/indexing.h"

#include "ir/core/typing.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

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

Requirement all_within(UOp x, const Size& least, const Size& greatest) {
  const bool is_u64 = x.dtype() == DType::U64;
  const UOp wide = astype(is_u64 ? minimum(x, constant_like(x, INT64_MAX)) : x, DType::I64);
  const UOp holds = elementwise(Op::Le, {size_as(x.graph(), least, DType::I64), wide}) &
                    elementwise(Op::Le, {wide, size_as(x.graph(), greatest, DType::I64)});
  return {is_u64 ? holds & elementwise(Op::Le, {x, constant_like(x, INT64_MAX)}) : holds, wide};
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

}  // namespace tenet::ops
