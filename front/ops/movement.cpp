#include "front/ops/movement.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "front/ops/elementwise.h"
#include "ir/arithmetic.h"
#include "ir/typing.h"

namespace tenet::ops {
namespace {

Shape with_size(Shape shape, int64_t axis, int64_t size) {
  shape[axis] = size;
  return shape;
}

/// Replaces the axes `axis` and `axis + 1` by one.
UOp merge_with_next(UOp x, int64_t axis) {
  Shape shape = x.shape();
  shape[axis] *= shape[axis + 1];
  shape.erase(shape.begin() + axis + 1);
  return reshape(x, shape);
}

/// The whole axis, `count` times over.
UOp repeat_axis(UOp x, int64_t axis, int64_t count) {
  const UOp once = split_axis(x, axis, {1, dim(x, axis)});
  return merge_with_next(expand(once, with_size(once.shape(), axis, count)), axis);
}

/// The elements start, start + step, ... of an axis, `count` in all. `step` is positive.
UOp strided(UOp x, int64_t axis, int64_t start, int64_t count, int64_t step) {
  if (step == 1 || count <= 1) return narrow(x, axis, start, count);
  const int64_t span = count * step;
  x = pad(x, widths_on_axis(x, axis, 0, std::max<int64_t>(span - dim(x, axis), 0)));
  // Starting the rows early keeps the last one inside the axis.
  const int64_t first = std::min(start, dim(x, axis) - span);
  const UOp rows = split_axis(narrow(x, axis, first, span), axis, {count, step});
  return merge_with_next(narrow(rows, axis + 1, start - first, 1), axis);
}

/// True where `pad(x, widths)` holds an element of `x`.
UOp inside(UOp x, const PadArg& widths) {
  return pad(full(x.graph(), x.shape(), Scalar::from_bool(true)), widths);
}

}  // namespace

int64_t resolve_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) fail("a tensor of rank {} has no axis {}", rank, axis);
  return axis < 0 ? axis + rank : axis;
}

Ints resolve_axes(const Ints& axes, int64_t rank) {
  Ints resolved;
  for (const int64_t given : axes) {
    const int64_t axis = resolve_axis(given, rank);
    if (std::ranges::count(resolved, axis) != 0)
      fail("the axes {} name axis {} twice", to_string(axes), axis);
    resolved.push_back(axis);
  }
  return resolved;
}

Ints axis_range(int64_t first, int64_t last) {
  Ints axes(std::max<int64_t>(last - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

UOp view(UOp x, Shape shape) {
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    Shape others = shape;
    others.erase(others.begin() + (open - shape.begin()));
    const int64_t known = std::ranges::count(others, -1) == 0 ? element_count(others) : 0;
    if (known == 0 || element_count(x.shape()) % known != 0) {
      fail("cannot reshape a tensor of shape {} to {}", to_string(x.shape()), to_string(shape));
    }
    *open = element_count(x.shape()) / known;
  }
  return shape == x.shape() ? x : reshape(x, std::move(shape));
}

UOp transpose(UOp x, const Ints& order) {
  Ints axes = resolve_axes(order, rank(x));
  return axes == axis_range(0, rank(x)) ? x : permute(x, std::move(axes));
}

UOp swap_axes(UOp x, int64_t a, int64_t b) {
  Ints order = axis_range(0, rank(x));
  std::swap(order[resolve_axis(a, rank(x))], order[resolve_axis(b, rank(x))]);
  return transpose(x, order);
}

UOp unsqueeze(UOp x, const Ints& axes) {
  Ints places = resolve_axes(axes, rank(x) + std::ssize(axes));
  std::ranges::sort(places);
  Shape shape = x.shape();
  for (const int64_t axis : places) shape.insert(shape.begin() + axis, 1);
  return view(x, shape);
}

UOp squeeze(UOp x, const Ints& axes) {
  Shape shape = x.shape();
  for (const int64_t axis : resolve_axes(axes, rank(x))) {
    if (shape[axis] != 1) fail("cannot squeeze axis {} of {}: its size is not 1", axis, type_of(x));
    shape[axis] = -1;
  }
  std::erase(shape, -1);
  return view(x, shape);
}

UOp split_axis(UOp x, int64_t axis, const Shape& sizes) {
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + resolve_axis(axis, rank(x))), sizes.begin(), sizes.end());
  return view(x, shape);
}

UOp along_axis(UOp vector, int64_t axis, int64_t rank) {
  return view(vector, with_size(Shape(rank, 1), resolve_axis(axis, rank), element_count(vector.shape())));
}

UOp flip(UOp x, int64_t axis) {
  return x.graph().make(Op::Flip, {x}, with_size(Ints(rank(x), 0), resolve_axis(axis, rank(x)), 1));
}

UOp narrow(UOp x, int64_t axis, int64_t start, int64_t size) {
  axis = resolve_axis(axis, rank(x));
  if (start == 0 && size == dim(x, axis)) return x;
  return x.graph().make(
      Op::Shrink, {x}, ShrinkArg{with_size(Ints(rank(x), 0), axis, start), with_size(x.shape(), axis, size)});
}

UOp slice(UOp x, int64_t axis, int64_t start, int64_t stop, int64_t step) {
  if (step == 0) fail("a slice cannot have a step of 0");
  axis = resolve_axis(axis, rank(x));
  const int64_t size = dim(x, axis);
  const bool backward = step < 0;
  // Measures a bound from the end at which the slice begins.
  const auto distance = [&](int64_t bound) {
    const int64_t place = std::clamp<int64_t>(bound < 0 ? bound + size : bound, -1, size);
    return std::clamp<int64_t>(backward ? size - 1 - place : place, 0, size);
  };
  const int64_t stride = std::abs(std::clamp(step, -kMaxElements, kMaxElements));
  const int64_t count = ceil_div(std::max<int64_t>(distance(stop) - distance(start), 0), stride);
  return strided(backward ? flip(x, axis) : x, axis, distance(start), count, stride);
}

UOp pad(UOp x, const PadArg& widths) {
  const Ints none(rank(x), 0);
  return widths == PadArg{none, none} ? x : x.graph().make(Op::Pad, {x}, widths);
}

UOp pad(UOp x, const PadArg& widths, UOp fill) {
  if (type_of(fill) != TensorType{x.dtype()}) fail("cannot pad {} with {}", type_of(x), type_of(fill));
  const UOp padded = pad(x, widths);
  if (padded == x || (fill.is_const() && fill.value().bits() == 0)) return padded;
  return where(inside(x, widths), padded, fill);
}

PadArg widths_on_axis(UOp x, int64_t axis, int64_t before, int64_t after) {
  const Ints none(rank(x), 0);
  axis = resolve_axis(axis, rank(x));
  return {with_size(none, axis, before), with_size(none, axis, after)};
}

UOp concatenate(std::span<const UOp> parts, int64_t axis) {
  if (parts.empty()) fail("there is nothing to concatenate");
  const UOp first = parts.front();
  axis = resolve_axis(axis, rank(first));
  int64_t total = 0;
  for (const UOp part : parts) {
    if (part.dtype() != first.dtype() || rank(part) != rank(first) ||
        with_size(part.shape(), axis, dim(first, axis)) != first.shape()) {
      fail("cannot concatenate {} and {} along axis {}", type_of(first), type_of(part), axis);
    }
    total = element_count(std::array{total + dim(part, axis)});
  }

  // Selecting, unlike adding the padded parts, keeps every bit: -0.0 + 0.0 is 0.0.
  UOp joined;
  int64_t start = 0;
  for (const UOp part : parts) {
    if (dim(part, axis) == 0) continue;
    const PadArg widths = widths_on_axis(part, axis, start, total - start - dim(part, axis));
    joined = joined ? where(inside(part, widths), pad(part, widths), joined) : pad(part, widths);
    start += dim(part, axis);
  }
  return joined ? joined : first;
}

UOp stack(std::span<const UOp> parts, int64_t axis) {
  UOps layers;
  for (const UOp part : parts) layers.push_back(unsqueeze(part, {axis}));
  return concatenate(layers, axis);
}

UOp tile(UOp x, const Ints& repeats) {
  if (std::ssize(repeats) != rank(x)) fail("cannot tile {} by {}", type_of(x), to_string(repeats));
  for (int64_t axis = 0; axis < rank(x); ++axis) {
    if (repeats[axis] != 1) x = repeat_axis(x, axis, repeats[axis]);
  }
  return x;
}

UOp sliding_window(UOp x, int64_t axis, int64_t size, int64_t stride, int64_t dilation) {
  axis = resolve_axis(axis, rank(x));
  const int64_t length = dim(x, axis);
  if (std::min({size, stride, dilation}) < 1 || std::max(stride, dilation) > kMaxElements) {
    fail("there is no window of size {}, stride {} and dilation {}", size, stride, dilation);
  }
  if (Wide{size - 1} * dilation >= length) {
    fail("a window of size {} and dilation {} does not fit in an axis of size {}", size, dilation, length);
  }
  const int64_t count = (length - 1 - (size - 1) * dilation) / stride + 1;
  if (size == 1) return split_axis(strided(x, axis, 0, count, stride), axis, {1, count});

  // Repeat the axis and cut it into rows that are `dilation` longer than a multiple of its length, so
  // that each row starts that much further along.
  const int64_t row = std::max<int64_t>(ceil_div(count * stride - dilation, length), 1) * length + dilation;
  const int64_t needed = element_count(std::array{size, row});
  const UOp repeated = narrow(repeat_axis(x, axis, ceil_div(needed, length)), axis, 0, needed);
  const UOp rows = narrow(split_axis(repeated, axis, {size, row}), axis + 1, 0, count * stride);
  return merge_with_next(narrow(split_axis(rows, axis + 1, {count, stride}), axis + 2, 0, 1), axis + 1);
}

}  // namespace tenet::ops
