#include "front/ops/convolution.h"

#include <algorithm>
#include <utility>

#include "front/ops/reduction.h"
#include "ir/core/typing.h"
#include "ir/eval/arithmetic.h"
#include "ir/named/inlining.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"

namespace tenet::ops {
namespace {

/// `x` without the elements that negative padding removes. That padding becomes 0.
UOp cropped_for(UOp x, Window& window) {
  if (rank(x) != kLeadingAxes + std::ssize(window))
    fail("{} does not have {} spatial axes", type_of(x), window.size());
  for (int64_t index = kLeadingAxes; WindowAxis& axis : window) {
    const int64_t first = std::max<int64_t>(-axis.before, 0);
    const int64_t last = std::max<int64_t>(-axis.after, 0);
    x = narrow(x, index, first, size_of(x, index) - first - last);
    axis.before += first;
    axis.after += last;
    ++index;
  }
  return x;
}

/// The strides, the padding before and after, and the dilations, as named ops take them.
std::vector<Ints> lists_of(const Window& window) {
  std::vector<Ints> lists(4);
  for (const WindowAxis& axis : window) {
    lists[0].push_back(axis.stride);
    lists[1].push_back(axis.before);
    lists[2].push_back(axis.after + axis.overhang);
    lists[3].push_back(axis.dilation);
  }
  return lists;
}

/// [batch, channel, places of the window..., elements of the window...]
UOp patches(UOp x, Window window, UOp fill) {
  const int64_t count = std::ssize(window);
  x = cropped_for(x, window);
  Widths widths{{0, 0}, {0, 0}};
  for (const WindowAxis& axis : window) {
    widths.before.emplace_back(axis.before);
    widths.after.emplace_back(axis.after + axis.overhang);
  }
  x = pad(x, widths, fill);
  Ints order = axis_range(0, kLeadingAxes + 2 * count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t axis = kLeadingAxes + 2 * i;
    x = sliding_window(x, axis, window[i].size, window[i].stride, window[i].dilation);
    order[kLeadingAxes + i] = axis + 1;
    order[kLeadingAxes + count + i] = axis;
  }
  return transpose(x, order);
}

/// How many elements count toward the average at each place of the window.
UOp population(UOp x, Window window, bool count_padding) {
  x = cropped_for(x, window);
  Sizes counted = {1, 1};
  int64_t whole = 1;
  bool always_whole = true;
  for (WindowAxis& axis : window) {
    const int64_t padding = count_padding ? std::exchange(axis.before, 0) + std::exchange(axis.after, 0) : 0;
    counted.push_back(size_of(x, std::ssize(counted)) + padding);
    always_whole &= axis.before + axis.after + axis.overhang == 0;
    whole *= axis.size;
  }
  if (always_whole) return constant_like(x, whole);
  return pool(ReduceKind::Sum, broadcast_to_sizes(scalar_like(x, 1), counted), window);
}

}  // namespace

UOp convolve(UOp x, UOp weights, Window window, int64_t groups) {
  x = cropped_for(x, window);
  std::vector<Ints> attributes = lists_of(window);
  for (int64_t index = kLeadingAxes; const WindowAxis& axis : window) {
    if (rank(weights) != rank(x) || axis.size != dim(weights, index++))
      fail("cannot convolve {} with weights {}: the window has other sizes", type_of(x), type_of(weights));
  }
  attributes.push_back({groups});
  return call_named("conv", {x, weights}, std::move(attributes));
}

UOp convolve_transposed(UOp x, UOp weights, const Window& window, const Sizes& spatial, int64_t groups) {
  const Sizes in = x.sizes();
  const Sizes filter = weights.sizes();
  bool suits = rank(x) == kLeadingAxes + std::ssize(window) && rank(weights) == rank(x) && groups >= 1 &&
               dim(x, 1) % groups == 0 && in[1] == filter[0];
  for (size_t i = 0; suits && i < window.size(); ++i) suits = filter[kLeadingAxes + i] == window[i].size;
  if (!suits) fail("cannot convolve {} with weights {} in {} group(s)", type_of(x), type_of(weights), groups);

  const int64_t channels = dim(x, 1) / groups;
  Sizes sizes = filter;
  sizes[0] = in[0];
  sizes[1] = sizes[1] * groups;
  sizes.insert(sizes.end(), in.begin() + kLeadingAxes, in.end());
  const UOp rows =
      swap_axes(view(widen(weights), {groups, channels, product_of(std::span(filter).subspan(1))}), 1, 2);
  // The spatial axes stay apart, since merging symbolic ones would have every kernel divide by a variable.
  const UOp columns = move_axis(unsqueeze(split_axis(widen(x), 1, {groups, channels}), {3}), 2, -1);
  const UOp products = contract(unsqueeze(rows, axis_range(2, rank(x))), columns, 1);
  return astype(overlap_add(view(products, sizes), window, spatial), x.dtype());
}

UOp overlap_add(UOp x, const Window& window, const Sizes& spatial) {
  // Each step replaces the first remaining axes of elements and of places by one spatial axis, at the end.
  for (size_t i = 0; i < window.size(); ++i) {
    const WindowAxis& axis = window[i];
    x = move_axis(move_axis(x, kLeadingAxes + std::ssize(window) - static_cast<int64_t>(i), -1), kLeadingAxes,
                  -1);
    const int64_t beyond = (size_of(x, -2) * axis.size).greatest();
    const UOp elements = iota(x.graph(), DType::I64, axis.size);
    const UOp starts = subtract(unsqueeze(iota(x.graph(), DType::I64, spatial[i]) + axis.before, {1}),
                                elements * axis.dilation);
    const UOp is_window =
        unary(Op::Not, is_negative(starts)) & equal(floor_mod(starts, axis.stride), constant_like(starts, 0));
    const UOp sources = add(floor_div(starts, axis.stride) * axis.size, elements);
    x = sum(take(merge_with_next(x, -2), select(is_window, sources, constant_like(starts, beyond)), -1),
            {-1});
  }
  return x;
}

UOp max_pool_positions(UOp x, const Window& window) {
  const UOp nowhere = x.graph().constant(DType::I64, INT64_MAX);
  const UOp values = patches(x, window, x.graph().constant(identity(ReduceKind::Maximum, x.dtype())));
  const Ints axes = axis_range(rank(x), rank(values));
  const UOp wins = equal(values, amax(values, axes, true)) | is_nan(values);
  return amin(select(wins, patches(positions_in(x.graph(), x.sizes()), window, nowhere), nowhere), axes);
}

UOp pool(ReduceKind kind, UOp x, Window window) {
  x = cropped_for(x, window);
  std::vector<Ints> attributes = lists_of(window);
  Ints& sizes = *attributes.emplace(attributes.begin());
  for (const WindowAxis& axis : window) sizes.push_back(axis.size);
  return call_named(kind == ReduceKind::Sum ? "sum_pool" : "max_pool", {x}, std::move(attributes));
}

UOp average_pool(UOp x, const Window& window, bool count_padding) {
  const UOp totals = pool(ReduceKind::Sum, widen(x), window);
  return astype(divide(totals, population(widen(x), window, count_padding)), x.dtype());
}

}  // namespace tenet::ops
