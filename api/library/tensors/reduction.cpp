#include "front/ops/reduction.h"

#include <tenet/ops.h>

#include "api/library/tensors/checks.h"
#include "api/library/tensors/promotion.h"
#include "ir/ops/movement.h"

namespace tenet::api {
namespace {

Ints listed(const Axes& axes, const Tensor& x) { return axes.listed.value_or(ops::axis_range(0, x.rank())); }

Tensor reduced(ReduceKind kind, const Tensor& x, const Axes& axes, bool keepdims) {
  return built(x, [&](UOp node) { return ops::reduce(kind, node, listed(axes, x), keepdims); });
}

/// Sums and products of bools and integers take 64 bits.
Tensor widened(const Tensor& x) {
  return is_float(x) ? x : converted(x, is_unsigned(inner(x.dtype())) ? DType::U64 : DType::I64);
}

Tensor extreme(ReduceKind kind, const Tensor& x, const Axes& axes, bool keepdims) {
  Tensor result = reduced(kind, x, axes, keepdims);
  for (const int64_t axis : listed(axes, x)) {
    const Size size = x.shape()[axis < 0 ? axis + x.rank() : axis];
    if (Access::size(size).least() > 0) continue;
    result = requiring(result, Tensor(size), 1, INT64_MAX,
                       fmt::format("axis {} of {} is empty (its size is ", axis, Access::node(x)->type()),
                       fmt::format("), so it has no {}", kind));
  }
  return result;
}

Tensor position_of(ReduceKind kind, const Tensor& x, std::optional<int64_t> axis, bool keepdims) {
  return built(x, [&](UOp node) {
    if (axis) return ops::position_of_extreme(kind, node, *axis, keepdims);
    return ops::view(ops::position_of_extreme(kind, ops::flatten(node), 0),
                     Sizes(keepdims ? x.rank() : 0, 1));
  });
}

}  // namespace

Tensor sum(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduced(ReduceKind::Sum, widened(x), axes, keepdims);
}
Tensor prod(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduced(ReduceKind::Product, widened(x), axes, keepdims);
}
Tensor max(const Tensor& x, const Axes& axes, bool keepdims) {
  return extreme(ReduceKind::Maximum, x, axes, keepdims);
}
Tensor min(const Tensor& x, const Axes& axes, bool keepdims) {
  return extreme(ReduceKind::Minimum, x, axes, keepdims);
}

Tensor any(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduced(ReduceKind::Maximum, converted(x, DType::Bool), axes, keepdims);
}

Tensor all(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduced(ReduceKind::Minimum, converted(x, DType::Bool), axes, keepdims);
}

Tensor mean(const Tensor& x, const Axes& axes, bool keepdims) {
  return built(is_float(x) ? x : converted(x, DType::F64),
               [&](UOp node) { return ops::mean(node, listed(axes, x), keepdims); });
}

Tensor var(const Tensor& x, const Axes& axes, bool keepdims, int64_t ddof) {
  const DType type = is_float(x) ? x.dtype() : DType::F64;
  const Tensor wide = converted(x, type == DType::F64 ? type : DType::F32);
  const Tensor centred = wide - mean(wide, axes, true);
  Size count = 1;
  for (const int64_t axis : listed(axes, x)) count = count * x.shape()[axis < 0 ? axis + x.rank() : axis];
  return converted(
      sum(centred * centred, axes, keepdims) / converted(maximum(Tensor(count - ddof), 0), wide.dtype()),
      type);
}

Tensor argmax(const Tensor& x, std::optional<int64_t> axis, bool keepdims) {
  return position_of(ReduceKind::Maximum, x, axis, keepdims);
}
Tensor argmin(const Tensor& x, std::optional<int64_t> axis, bool keepdims) {
  return position_of(ReduceKind::Minimum, x, axis, keepdims);
}

Tensor cumsum(const Tensor& x, int64_t axis) {
  return built(widened(x), [&](UOp node) { return ops::cumsum(node, axis); });
}

}  // namespace tenet::api
