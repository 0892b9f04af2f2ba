#include "ir/ops/movement.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "ir/core/symbolic.h"
#include "ir/core/typing.h"
#include "ir/eval/arithmetic.h"
#include "ir/named/inlining.h"
#include "ir/ops/elementwise.h"
#include "support/limits.h"

namespace tenet::ops {
namespace {

/// The whole axis, `count` times over.
UOp repeat_axis(UOp x, int64_t axis, const Size& count) {
  const UOp once = split_axis(x, axis, {1, size_of(x, axis)});
  return merge_with_next(moved(Op::Expand, once, {with_size(once.sizes(), axis, count)}), axis);
}

/// True where `pad(x, widths)` holds an element of `x`.
UOp inside(UOp x, const Widths& widths) {
  return pad(full(x.graph(), x.sizes(), Scalar::from_bool(true)), widths);
}

/// `positions` are never negative, and their last axis is to be `axis`.
UOp counted_gather(UOp x, UOp positions, int64_t axis) {
  positions = unsqueeze(positions, axis_range(rank(positions), rank(positions) + rank(x) - 1 - axis));
  const Sizes sizes = with_size(x.sizes(), axis, size_of(positions, axis - rank(x)));
  return x.graph().make(Op::Gather, {x, broadcast_to_sizes(positions, sizes)}, axis);
}

bool are_ordered(const Size& a, const Size& b) { return never_exceeds(a, b) || never_exceeds(b, a); }

}  // namespace

Ints resolve_axes(const Ints& axes, int64_t rank) {
  check_rank(rank);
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

UOp view(UOp x, Sizes sizes) {
  if (const auto open = std::ranges::find(sizes, Size(-1)); open != sizes.end()) {
    Sizes others = sizes;
    others.erase(others.begin() + (open - sizes.begin()));
    const Size whole = product_of(x.sizes());
    const Size known = std::ranges::count(others, Size(-1)) == 0 ? product_of(others) : 0;
    std::optional<Size> rest = whole.divided_by(known);
    // The reshape then fails, and says what it needs of the sizes.
    if (!rest && !whole.is_fixed() && known.least() > 0) rest = floor_quotient(whole, known);
    if (!rest) fail("cannot reshape a tensor of shape {} to {}", to_string(x.sizes()), to_string(sizes));
    *open = *rest;
  }
  return sizes == x.sizes() ? x : moved(Op::Reshape, x, {sizes});
}

UOp transpose(UOp x, const Ints& order) {
  Ints axes = resolve_axes(order, rank(x));
  return axes == all_axes(x) ? x : permute(x, std::move(axes));
}

UOp swap_axes(UOp x, int64_t a, int64_t b) {
  Ints order = all_axes(x);
  std::swap(order[resolve_axis(a, rank(x))], order[resolve_axis(b, rank(x))]);
  return transpose(x, order);
}

UOp unsqueeze(UOp x, const Ints& axes) {
  Ints places = resolve_axes(axes, rank(x) + std::ssize(axes));
  std::ranges::sort(places);
  Sizes sizes = x.sizes();
  for (const int64_t axis : places) sizes.insert(sizes.begin() + axis, 1);
  return view(x, sizes);
}

UOp squeeze(UOp x, const Ints& axes) {
  Sizes sizes = x.sizes();
  for (const int64_t axis : resolve_axes(axes, rank(x))) {
    if (sizes[axis] != 1)
      fail_for_want_of({SizeNeed::Equal, sizes[axis], 1}, "cannot squeeze axis {} of {}: its size is not 1",
                       axis, type_of(x));
    sizes[axis] = -1;
  }
  std::erase(sizes, Size(-1));
  return view(x, sizes);
}

UOp split_axis(UOp x, int64_t axis, const Sizes& parts) {
  Sizes sizes = x.sizes();
  sizes.insert(sizes.erase(sizes.begin() + resolve_axis(axis, rank(x))), parts.begin(), parts.end());
  return view(x, sizes);
}

UOp merge_with_next(UOp x, int64_t axis) {
  axis = resolve_axis(axis, rank(x));
  Sizes sizes = with_size(x.sizes(), axis, size_of(x, axis) * size_of(x, axis + 1));
  sizes.erase(sizes.begin() + axis + 1);
  return view(x, sizes);
}

UOp along_axis(UOp vector, int64_t axis, int64_t rank) {
  return view(vector, with_size(Sizes(rank, 1), resolve_axis(axis, rank), product_of(vector.sizes())));
}

UOp places_along(UOp x, int64_t axis) {
  return along_axis(iota(x.graph(), DType::I64, size_of(x, axis)), axis, rank(x));
}

UOp move_axis(UOp x, int64_t from, int64_t to) {
  from = resolve_axis(from, rank(x));
  Ints order = all_axes(x);
  order.erase(order.begin() + from);
  order.insert(order.begin() + resolve_axis(to, rank(x)), from);
  return transpose(x, order);
}

UOp flatten(UOp x) { return view(x, {product_of(x.sizes())}); }

UOp flip(UOp x, int64_t axis) {
  Ints reversed(rank(x), 0);
  reversed[resolve_axis(axis, rank(x))] = 1;
  return x.graph().make(Op::Flip, {x}, reversed);
}

UOp narrow(UOp x, int64_t axis, const Size& start, const Size& size) {
  axis = resolve_axis(axis, rank(x));
  if (start == 0 && size == size_of(x, axis)) return x;
  return moved(Op::Shrink, x, {with_size(Sizes(rank(x)), axis, start), with_size(x.sizes(), axis, size)});
}

UOp strided(UOp x, int64_t axis, const Size& start, const Size& count, int64_t step) {
  if (step == 1 || count.greatest() <= 1) return narrow(x, axis, start, count);
  const Size span = count * step;
  const Size excess = size_of(x, axis) - span;
  if (!are_ordered(excess, 0) || !are_ordered(start, larger(excess, 0))) {
    // No cut into rows suits all the sizes.
    const UOp rest = narrow(x, axis, start, size_of(x, axis) - start);
    return counted_gather(rest, iota(x.graph(), DType::I64, count) * step, axis);
  }
  x = pad(x, widths_on_axis(x, axis, 0, larger(excess * -1, 0)));
  // Starting the rows early keeps the last one inside the axis.
  const Size first = smaller(start, size_of(x, axis) - span);
  const UOp rows = split_axis(narrow(x, axis, first, span), axis, {count, step});
  return merge_with_next(narrow(rows, axis + 1, start - first, 1), axis);
}

UOp slice(UOp x, int64_t axis, const Size& start, const Size& stop, int64_t step) {
  if (step == 0) fail("a slice cannot have a step of 0");
  axis = resolve_axis(axis, rank(x));
  const Size size = size_of(x, axis);
  const bool backward = step < 0;
  // Measures a bound from the end at which the slice begins.
  const auto distance = [&](const Size& bound) {
    const Size place =
        is_at_most(0, bound) ? smaller(bound, kMaxElements) : larger(bound, -kMaxElements - 1) + size;
    return smaller(larger(backward ? size - 1 - place : place, 0), size);
  };
  const int64_t stride = std::abs(std::clamp(step, -kMaxElements, kMaxElements));
  const Size count = ceil_quotient(larger(distance(stop) - distance(start), 0), stride);
  if (backward) x = flip(x, axis);
  const Size first = distance(start);
  // The lists of a named op hold only numbers.
  if (stride == 1 || count.greatest() <= 1 || !all_fixed(x.sizes()) || !first.is_fixed() || !count.is_fixed())
    return strided(x, axis, first, count, stride);
  std::vector<Ints> lists = {Ints(rank(x)), bounds_of(x.sizes()), Ints(rank(x), 1)};
  lists[0][axis] = first.constant();
  lists[1][axis] = first.constant() + (count.constant() - 1) * stride + 1;
  lists[2][axis] = stride;
  return call_named("slice", {x}, std::move(lists));
}

UOp pad(UOp x, const Widths& widths) {
  const Sizes none(rank(x));
  return widths.before == none && widths.after == none ? x : moved(Op::Pad, x, {widths.before, widths.after});
}

UOp pad(UOp x, const Widths& widths, UOp fill) {
  if (type_of(fill) != TensorType{x.dtype()}) fail("cannot pad {} with {}", type_of(x), type_of(fill));
  const UOp padded = pad(x, widths);
  if (padded == x || (fill.is_const() && fill.value().bits() == 0)) return padded;
  return where(inside(x, widths), padded, fill);
}

UOp pad_with(UOp x, const Widths& widths, UOp fill) {
  const UOp padded = pad(x, widths, fill);
  if (padded == x || padded.op() == Op::Pad || !all_fixed(widths.before) || !all_fixed(widths.after))
    return padded;
  return call_named("pad_with", {x, fill},
                    {bounds_of(widths.before), bounds_of(widths.after), Ints(rank(x))});
}

Widths widths_on_axis(UOp x, int64_t axis, const Size& before, const Size& after) {
  const Sizes none(rank(x));
  axis = resolve_axis(axis, rank(x));
  return {with_size(none, axis, before), with_size(none, axis, after)};
}

UOp shifted(UOp x, int64_t axis, int64_t distance, UOp fill) {
  return narrow(pad(x, widths_on_axis(x, axis, distance, 0), fill), axis, 0, size_of(x, axis));
}

UOp concatenate(std::span<const UOp> parts, int64_t axis) {
  if (parts.empty()) fail("there is nothing to concatenate");
  if (parts.size() == 1) {
    resolve_axis(axis, rank(parts[0]));  // which must exist
    return parts[0];
  }
  // By halves, so that the gates around a part's elements nest only as deep as the logarithm.
  const size_t half = (parts.size() + 1) / 2;
  return call_named("concat", {concatenate(parts.first(half), axis), concatenate(parts.subspan(half), axis)},
                    {{resolve_axis(axis, rank(parts[0]))}});
}

UOp stack(std::span<const UOp> parts, int64_t axis) {
  UOps layers;
  for (const UOp part : parts) layers.push_back(unsqueeze(part, {axis}));
  return concatenate(layers, axis);
}

UOp tile(UOp x, const Sizes& repeats) {
  if (std::ssize(repeats) != rank(x)) fail("cannot tile {} by {}", type_of(x), to_string(repeats));
  for (int64_t axis = 0; axis < rank(x); ++axis) {
    if (repeats[axis] != 1) x = repeat_axis(x, axis, repeats[axis]);
  }
  return x;
}

UOp sliding_window(UOp x, int64_t axis, int64_t size, int64_t stride, int64_t dilation) {
  axis = resolve_axis(axis, rank(x));
  const Size live = size_of(x, axis);
  if (std::min({size, stride, dilation}) < 1 || std::max(stride, dilation) > kMaxElements) {
    fail("there is no window of size {}, stride {} and dilation {}", size, stride, dilation);
  }
  if (Wide{size - 1} * dilation >= live.least()) {
    fail_for_want_of({SizeNeed::AtMost, Size(size - 1) * dilation + 1, live},
                     "a window of size {} and dilation {} does not fit in an axis of size {}{}", size,
                     dilation, live, live.is_fixed() ? "" : " at its least");
  }
  const Size places = floor_quotient(live - 1 - (size - 1) * dilation, stride) + 1;
  if (!live.is_fixed()) {
    // Cutting it into rows, as below, would have every kernel divide by a variable.
    const UOp offsets = unsqueeze(iota(x.graph(), DType::I64, size) * dilation, {1});
    const UOp positions = add(offsets, iota(x.graph(), DType::I64, places) * stride);
    x = unsqueeze(x, {axis});
    return counted_gather(broadcast_to_sizes(x, with_size(x.sizes(), axis, size)), positions, axis + 1);
  }
  const int64_t length = live.constant();
  const int64_t count = places.constant();
  if (size == 1) return split_axis(strided(x, axis, 0, count, stride), axis, {1, count});
  if (dilation == 1 && size <= stride && count * stride <= length) {
    // Windows that do not overlap need no copies, so their gradient needs no sum.
    const UOp rows = split_axis(narrow(x, axis, 0, count * stride), axis, {count, stride});
    return swap_axes(narrow(rows, axis + 1, 0, size), axis, axis + 1);
  }

  // Repeat the axis and cut it into rows that are `dilation` longer than a multiple of its length, so
  // that each row starts that much further along.
  const int64_t row = std::max<int64_t>(ceil_div(count * stride - dilation, length), 1) * length + dilation;
  const int64_t needed = element_count(std::array{size, row});
  const UOp repeated = narrow(repeat_axis(x, axis, ceil_div(needed, length)), axis, 0, needed);
  const UOp rows = narrow(split_axis(repeated, axis, {size, row}), axis + 1, 0, count * stride);
  return merge_with_next(narrow(split_axis(rows, axis + 1, {count, stride}), axis + 2, 0, 1), axis + 1);
}

}  // namespace tenet::ops
