#include "fuzz/generate/axes.h"

namespace tenet::fuzz {

Sizes with_new_axis(Sizes shape, int64_t axis, const Size& size) {
  shape.insert(shape.begin() + axis, size);
  return shape;
}

UOp at_least_rank(UOp x, int64_t least) {
  if (rank(x) >= least) return x;
  Sizes shape = x.sizes();
  shape.insert(shape.begin(), least - rank(x), 1);
  return reshaped(x, shape);
}

UOp repeated(UOp x, int64_t axis, const Size& count) {
  return moved(Op::Expand, reshaped(x, with_new_axis(x.sizes(), axis, 1)),
               {with_new_axis(x.sizes(), axis, count)});
}

UOp sliced(UOp x, int64_t axis, const Size& start, const Size& size) {
  return moved(Op::Shrink, x, {with_size(Sizes(rank(x)), axis, start), with_size(x.sizes(), axis, size)});
}

UOp padded(UOp x, int64_t axis, const Size& before, const Size& after) {
  return moved(Op::Pad, x, {with_size(Sizes(rank(x)), axis, before), with_size(Sizes(rank(x)), axis, after)});
}

UOp counter(Graph& graph, DType type, const Sizes& shape, int64_t axis) {
  const UOp line =
      reshaped(iota(graph, type, shape[axis]), with_size(Sizes(shape.size(), 1), axis, shape[axis]));
  return broadcast_to_sizes(line, shape);
}

// Rows that are one longer than the period of a repeated axis each start one element further on.
UOp windows(UOp x, int64_t axis, int64_t width, int64_t stride) {
  const int64_t size = x.shape()[axis];
  const auto split = [&](int64_t rows, int64_t length) {
    return with_new_axis(with_size(x.sizes(), axis, length), axis, rows);
  };
  const UOp tiled = reshaped(repeated(x, axis, width + 1), with_size(x.sizes(), axis, (width + 1) * size));
  const UOp rows = reshaped(sliced(tiled, axis, 0, width * (size + 1)), split(width, size + 1));
  const int64_t count = (size - width) / stride + 1;
  const UOp starts = sliced(rows, axis + 1, 0, count * stride);
  if (stride == 1) return starts;
  const UOp grouped = reshaped(starts, with_new_axis(split(width, count), axis + 2, stride));
  return reshaped(sliced(grouped, axis + 2, 0, 1), split(width, count));
}

}  // namespace tenet::fuzz
