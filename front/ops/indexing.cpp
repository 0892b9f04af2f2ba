#include "front/ops/indexing.h"

#include "front/ops/elementwise.h"
#include "front/ops/movement.h"
#include "ir/typing.h"

namespace tenet::ops {
namespace {

UOp counted_from_front(UOp positions, int64_t size) {
  if (!is_machine_int(positions.dtype())) fail("positions must be integers, not {}", positions.dtype());
  if (is_unsigned(positions.dtype())) return positions;
  if (size > max_value(positions.dtype())) positions = astype(positions, DType::I64);
  return where(is_negative(positions), positions + size, positions);
}

/// How much smaller than `x` the positions are on every other axis.
PadArg shortfall(UOp x, UOp positions, int64_t axis) {
  PadArg widths{Ints(rank(x), 0), Ints(rank(x), 0)};
  bool fits = rank(positions) == rank(x);
  for (int64_t other = 0; fits && other < rank(x); ++other) {
    if (other != axis) widths.after[other] = dim(x, other) - dim(positions, other);
    fits = widths.after[other] >= 0;
  }
  if (!fits) fail("positions of shape {} do not fit {}", to_string(positions.shape()), type_of(x));
  return widths;
}

}  // namespace

UOp take(UOp x, UOp positions, int64_t axis) {
  axis = resolve_axis(axis, rank(x));
  const UOp list = along_axis(counted_from_front(positions, dim(x, axis)), axis, rank(x));
  Shape shape = x.shape();
  shape[axis] = dim(list, axis);
  return split_axis(x.graph().make(Op::Gather, {x, broadcast_to(list, shape)}, axis), axis,
                    positions.shape());
}

UOp gather(UOp x, UOp positions, int64_t axis) {
  axis = resolve_axis(axis, rank(x));
  const Ints excess = shortfall(x, positions, axis).after;
  for (int64_t other = 0; other < rank(x); ++other) x = narrow(x, other, 0, dim(x, other) - excess[other]);
  return x.graph().make(Op::Gather, {x, counted_from_front(positions, dim(x, axis))}, axis);
}

UOp scatter(UOp x, UOp positions, UOp updates, int64_t axis) {
  axis = resolve_axis(axis, rank(x));
  const PadArg widths = shortfall(x, positions, axis);
  if (updates.shape() != positions.shape()) {
    fail("positions of shape {} cannot place {}", to_string(positions.shape()), type_of(updates));
  }
  const UOp places = astype(counted_from_front(positions, dim(x, axis)), DType::I64);
  const UOp nowhere = constant_like(places, -1);
  return x.graph().make(Op::Scatter, {x, pad(places, widths, nowhere), pad(updates, widths)}, axis);
}

}  // namespace tenet::ops
