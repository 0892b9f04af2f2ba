#pragma once

// Operations that move elements without changing them. An axis may count from the end, as in NumPy.

#include "ir/core/build.h"
#include "ir/ops/sizes.h"

namespace tenet::ops {

/// How many elements to add on each side of each axis.
struct Widths {
  Sizes before;
  Sizes after;
};

/// The axes counted from the front, in the order given. None may repeat.
Ints resolve_axes(const Ints& axes, int64_t rank);
/// first, first + 1, ... last - 1.
Ints axis_range(int64_t first, int64_t last);

/// A reshape in which one size may be -1, for whatever is left.
UOp view(UOp x, Sizes sizes);
/// Axis i of the result is axis order[i] of `x`.
UOp transpose(UOp x, const Ints& order);
UOp swap_axes(UOp x, int64_t a, int64_t b);
/// Adds axes of size 1. `axes` are their places in the result.
UOp unsqueeze(UOp x, const Ints& axes);
/// Removes axes of size 1.
UOp squeeze(UOp x, const Ints& axes);
/// Replaces one axis by several with as many elements.
UOp split_axis(UOp x, int64_t axis, const Sizes& parts);
/// Replaces an axis and the next by one.
UOp merge_with_next(UOp x, int64_t axis);
/// A vector laid along one axis of a tensor of this rank, ready to broadcast.
UOp along_axis(UOp vector, int64_t axis, int64_t rank);
/// Each element's i64 position along an axis of `x`, ready to broadcast.
UOp places_along(UOp x, int64_t axis);
/// Moves one axis to another place, and keeps the order of the rest.
UOp move_axis(UOp x, int64_t from, int64_t to);
UOp flatten(UOp x);
UOp flip(UOp x, int64_t axis);

/// `size` elements from `start` on one axis, all of which must exist.
UOp narrow(UOp x, int64_t axis, const Size& start, const Size& size);
/// Python's `x[position]` on one axis, which goes. The position must exist.
inline UOp pick(UOp x, int64_t axis, const Size& position) {
  return squeeze(narrow(x, axis, position, 1), {axis});
}
/// The elements start, start + step, ... of an axis, `count` in all. `step` is positive.
UOp strided(UOp x, int64_t axis, const Size& start, const Size& count, int64_t step);
/// Python's `x[start:stop:step]` on one axis: negative bounds count from the end, and all are clamped.
UOp slice(UOp x, int64_t axis, const Size& start, const Size& stop, int64_t step = 1);

/// Adds zeros on each side of each axis.
UOp pad(UOp x, const Widths& widths);
/// Adds copies of the rank-0 `fill`.
UOp pad(UOp x, const Widths& widths, UOp fill);
/// The same as a named op, unless `fill` is the constant 0 or a width is symbolic.
UOp pad_with(UOp x, const Widths& widths, UOp fill);
/// The widths that pad one axis of `x` alone.
Widths widths_on_axis(UOp x, int64_t axis, const Size& before, const Size& after);

/// Moves the elements up an axis by `distance`, and fills the start with the rank-0 `fill`.
UOp shifted(UOp x, int64_t axis, int64_t distance, UOp fill);

UOp concatenate(std::span<const UOp> parts, int64_t axis);
UOp stack(std::span<const UOp> parts, int64_t axis);
/// Repeats the whole of each axis.
UOp tile(UOp x, const Sizes& repeats);

/// Replaces an axis by two, [size, count], whose element [j, i] is element j * dilation + i * stride of it.
/// `count` is as many windows as fit, and at least one must.
UOp sliding_window(UOp x, int64_t axis, int64_t size, int64_t stride = 1, int64_t dilation = 1);

}  // namespace tenet::ops
