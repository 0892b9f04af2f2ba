#include "front/ops/convolution.h"

#include <algorithm>
#include <utility>

#include "front/ops/elementwise.h"
#include "front/ops/movement.h"
#include "front/ops/reduction.h"
#include "ir/arithmetic.h"
#include "ir/typing.h"

namespace tenet::ops {
namespace {

constexpr int64_t kFirstSpatial = 2;

/// [batch, channel, places of the window..., elements of the window...]
UOp patches(UOp x, const Window& window, UOp fill) {
  const int64_t count = std::ssize(window);
  if (rank(x) != kFirstSpatial + count) fail("{} does not have {} spatial axes", type_of(x), count);
  Widths widths{{0, 0}, {0, 0}};
  for (const WindowAxis& axis : window) {
    widths.before.emplace_back(axis.before);
    widths.after.emplace_back(axis.after + axis.overhang);
  }
  x = pad(x, widths, fill);
  Ints order = axis_range(0, kFirstSpatial + 2 * count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t axis = kFirstSpatial + 2 * i;
    x = sliding_window(x, axis, window[i].size, window[i].stride, window[i].dilation);
    order[kFirstSpatial + i] = axis + 1;
    order[kFirstSpatial + count + i] = axis;
  }
  return transpose(x, order);
}

UOp pool(ReduceKind kind, UOp x, const Window& window) {
  const UOp all = patches(x, window, x.graph().constant(identity(kind, x.dtype())));
  return reduce(kind, all, axis_range(rank(x), rank(all)));
}

/// How many elements count toward the average at each place of the window.
UOp population(UOp x, Window window, bool count_padding) {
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

UOp convolve(UOp x, UOp weights, const Window& window, int64_t groups) {
  const int64_t count = std::ssize(window);
  bool suits = x.dtype() == weights.dtype() && rank(x) == kFirstSpatial + count && rank(weights) == rank(x) &&
               groups >= 1 && dim(weights, 0) % groups == 0 && dim(x, 1) == Wide{dim(weights, 1)} * groups;
  for (int64_t i = 0; suits && i < count; ++i) suits = window[i].size == dim(weights, kFirstSpatial + i);
  if (!suits) fail("cannot convolve {} with weights {} in {} group(s)", type_of(x), type_of(weights), groups);

  const UOp wide = widen(x);
  UOp inputs = patches(wide, window, scalar_like(wide, 0));
  UOp filters = widen(weights);
  Sizes sizes = inputs.sizes();
  sizes.resize(rank(x));
  sizes[1] = dim(weights, 0);
  int64_t channel = 1;
  if (groups > 1) {
    inputs = split_axis(inputs, 1, {groups, dim(weights, 1)});
    filters = split_axis(filters, 0, {groups, dim(weights, 0) / groups});
    channel = 2;
  }

  // Both become [batch, (group,) out channel, places..., in channel, elements...].
  Ints order = axis_range(0, rank(inputs));
  std::rotate(order.begin() + channel, order.begin() + channel + 1, order.end() - count);
  inputs = unsqueeze(transpose(inputs, order), {channel});
  Ints absent = axis_range(channel + 1, channel + 1 + count);
  absent.push_back(0);
  return astype(view(contract(inputs, unsqueeze(filters, absent), 1 + count), sizes), x.dtype());
}

UOp max_pool(UOp x, const Window& window) { return pool(ReduceKind::Maximum, x, window); }

UOp average_pool(UOp x, const Window& window, bool count_padding) {
  const UOp totals = pool(ReduceKind::Sum, widen(x), window);
  return astype(divide(totals, population(widen(x), window, count_padding)), x.dtype());
}

}  // namespace tenet::ops
