// Operations that move elements: by shape, by position, into order, and onto devices.

#include "ir/ops/movement.h"

#include <tenet/ops.h>

#include <algorithm>

#include "api/library/tensors/checks.h"
#include "api/library/tensors/promotion.h"
#include "front/ops/sorting.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"

namespace tenet::api {
namespace {

/// `x` and `positions`, broadcast together on every other axis.
std::pair<UOp, UOp> aligned(UOp x, UOp positions, int64_t axis) {
  const auto others = [&](UOp tensor) { return with_size(tensor.sizes(), axis, 1); };
  Sizes common;
  try {
    if (ops::rank(x) == ops::rank(positions)) common = broadcast_sizes(others(x), others(positions));
  } catch (const tenet::InputError&) {
    common.clear();
  }
  if (common.empty())
    fail("positions of {} do not suit {} along axis {}", type_of(positions), type_of(x), axis);
  const auto spread = [&](UOp tensor) {
    return broadcast_to_sizes(tensor, with_size(common, axis, ops::size_of(tensor, axis)));
  };
  // Counted first, so that the broadcast stays on top, where a gradient looks for it.
  return {spread(x), spread(ops::counted_from_front(positions, ops::size_of(x, axis)))};
}

Tensor scattered(const Tensor& x, const Tensor& positions, const Tensor& updates, int64_t axis,
                 UOp (*write)(UOp x, UOp positions, UOp updates, int64_t axis)) {
  const Tensor result = built({x, positions, converted(updates, x.dtype())}, [&](const UOps& nodes) {
    const int64_t own = ops::resolve_axis(axis, x.rank());
    const auto [base, places] = aligned(nodes[0], nodes[1], own);
    return write(base, places, broadcast_to_sizes(nodes[2], places.sizes()), own);
  });
  return requiring_positions(result, positions, x, axis);
}

/// For positions that are in range.
Tensor gathered(const Tensor& x, const Tensor& positions, int64_t axis) {
  return built({x, positions}, [&](const UOps& nodes) {
    const int64_t own = ops::resolve_axis(axis, x.rank());
    const auto [base, places] = aligned(nodes[0], nodes[1], own);
    return base.graph().make(Op::Gather, {base, places}, own);
  });
}

}  // namespace

Tensor reshape(const Tensor& x, const Shape& shape) {
  return built(x, [&](UOp node) { return ops::view(node, inner(shape)); });
}

Tensor transpose(const Tensor& x, const Axes& order) {
  Ints reversed = ops::axis_range(0, x.rank());
  std::ranges::reverse(reversed);
  return built(x, [&](UOp node) { return ops::transpose(node, order.listed.value_or(reversed)); });
}

Tensor swapaxes(const Tensor& x, int64_t a, int64_t b) {
  return built(x, [&](UOp node) { return ops::swap_axes(node, a, b); });
}

Tensor expand_dims(const Tensor& x, int64_t axis) {
  return built(x, [&](UOp node) { return ops::unsqueeze(node, {axis}); });
}

Tensor squeeze(const Tensor& x, const Axes& axes) {
  return built(x, [&](UOp node) {
    Ints units = ops::axis_range(0, x.rank());
    if (!axes.listed) std::erase_if(units, [&](int64_t axis) { return x.shape()[axis] != Size(1); });
    return ops::squeeze(node, axes.listed.value_or(units));
  });
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  return built(x, [&](UOp node) {
    if (broadcast_sizes(node.sizes(), inner(shape)) != inner(shape))
      fail("cannot broadcast {} to {}", tenet::to_string(node.sizes()), to_string(shape));
    return broadcast_to_sizes(node, inner(shape));
  });
}

Tensor flip(const Tensor& x, const Axes& axes) {
  return built(x, [&](UOp node) {
    for (const int64_t axis : ops::resolve_axes(axes.listed.value_or(ops::axis_range(0, x.rank())), x.rank()))
      node = ops::flip(node, axis);
    return node;
  });
}

Tensor pad(const Tensor& x, const Shape& before, const Shape& after, const Tensor& value) {
  return built({x, converted(value, x.dtype())}, [&](const UOps& nodes) {
    return ops::pad_with(nodes[0], {inner(before), inner(after)}, nodes[1]);
  });
}

Tensor concatenate(const Tensors& parts, int64_t axis) {
  return built(promoted(parts), [&](const UOps& nodes) { return ops::concatenate(nodes, axis); });
}

Tensor stack(const Tensors& parts, int64_t axis) {
  return built(promoted(parts), [&](const UOps& nodes) { return ops::stack(nodes, axis); });
}

Tensor take(const Tensor& x, const Tensor& positions, int64_t axis) {
  const Tensor result =
      built({x, positions}, [&](const UOps& nodes) { return ops::take(nodes[0], nodes[1], axis); });
  return requiring_positions(result, positions, x, axis);
}

Tensor gather(const Tensor& x, const Tensor& positions, int64_t axis) {
  return requiring_positions(gathered(x, positions, axis), positions, x, axis);
}

Tensor scatter(const Tensor& x, const Tensor& positions, const Tensor& updates, int64_t axis) {
  return scattered(x, positions, updates, axis, [](UOp base, UOp places, UOp values, int64_t own) {
    return base.graph().make(Op::Scatter, {base, places, values}, own);
  });
}

Tensor scatter_add(const Tensor& x, const Tensor& positions, const Tensor& updates, int64_t axis) {
  return scattered(x, positions, updates, axis, [](UOp base, UOp places, UOp values, int64_t own) {
    return base + ops::scatter_sum(base.sizes(), places, values, own);
  });
}

Tensor argsort(const Tensor& x, int64_t axis) {
  return built(x, [&](UOp node) { return ops::argsort(node, axis); });
}

Tensor sort(const Tensor& x, int64_t axis) { return gathered(x, argsort(x, axis), axis); }

TopK top_k(const Tensor& x, int64_t count, int64_t axis) {
  if (count < 0 || count > x.dim(axis))
    refuse("cannot take {} of the {} elements on axis {}", count, x.dim(axis), axis);
  const Tensor positions =
      built(x, [&](UOp node) { return ops::narrow(ops::argsort(node, axis, true), axis, 0, count); });
  return {gathered(x, positions, axis), positions};
}

Tensor shard(const Tensor& x, const Ints& devices, int64_t axis) {
  return built(x, [&](UOp node) {
    return node.graph().make(Op::Shard, {node}, ShardArg{devices, ops::resolve_axis(axis, x.rank())});
  });
}

Tensor replicate(const Tensor& x, const Ints& devices) {
  return built(x, [&](UOp node) { return node.graph().make(Op::Copy, {node}, devices); });
}

}  // namespace tenet::api
