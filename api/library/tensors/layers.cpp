// What networks are made of: products, convolutions, pools and normalisations.

#include <tenet/ops.h>

#include "api/library/tensors/promotion.h"
#include "front/ops/algebra.h"
#include "front/ops/convolution.h"
#include "front/ops/neural.h"
#include "front/ops/reduction.h"
#include "support/error_context.h"

namespace tenet::api {
namespace {

/// Bools are multiplied as integers, and are true where the total is not 0.
Tensor contracted(const Tensors& operands, const std::function<UOp(const UOps&)>& build) {
  Tensors alike = promoted(operands);
  if (alike.empty() || alike[0].dtype() != DType::Bool) return built(alike, build);
  for (Tensor& x : alike) x = converted(x, DType::I64);
  return converted(built(alike, build), DType::Bool);
}

ops::Window window_of(const Tensor& x, const Ints& size, const Window& window, bool is_pool) {
  const int64_t count = x.rank() - 2;
  if (count < 1) refuse("expected [batch, channels, spatial axes...], not {}", Access::node(x)->type());
  const auto entry = [&](const Ints& list, std::string_view name, int64_t axis, int64_t usual,
                         int64_t least) {
    if (list.size() > 1 && std::ssize(list) != count)
      refuse("the {} {} does not suit the {} spatial axes of {}", name, tenet::to_string(list), count,
             Access::node(x)->type());
    const int64_t value = list.empty() ? usual : list[list.size() == 1 ? 0 : axis];
    if (value < least || value > kMaxElements)
      refuse("a window cannot have the {} {}", name, tenet::to_string(list));
    return value;
  };
  ops::Window axes(count);
  for (int64_t i = 0; i < count; ++i) {
    axes[i].size = entry(size, "size", i, 0, 1);
    axes[i].stride = entry(window.stride, "stride", i, is_pool ? axes[i].size : 1, 1);
    axes[i].dilation = entry(window.dilation, "dilation", i, 1, 1);
    axes[i].before = axes[i].after = entry(window.padding, "padding", i, 0, 0);
  }
  return axes;
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  return contracted({a, b}, [](const UOps& x) {
    try {
      return ops::matmul(x[0], x[1]);
    } catch (const tenet::InputError&) {
      fail("cannot take the matrix product of {} and {}", type_of(x[0]), type_of(x[1]));
    }
  });
}

Tensor einsum(const std::string& equation, const Tensors& operands) {
  if (operands.empty()) refuse("`einsum` needs an operand");
  return contracted(operands, [&](const UOps& nodes) {
    std::string subject = fmt::format("einsum {:?}", equation);
    for (const UOp& node : nodes)
      subject += fmt::format("{} {}", &node == nodes.data() ? " of" : ",", type_of(node));
    return in_context(subject, [&] { return ops::einsum(equation, nodes); });
  });
}

Tensor conv(const Tensor& x, const Tensor& weights, const Window& window, int64_t groups) {
  if (weights.rank() != x.rank() || x.rank() < 3)
    refuse("cannot convolve {} with weights {}", Access::node(x)->type(), Access::node(weights)->type());
  const tenet::Shape filter = fixed(weights.shape());
  const ops::Window axes = window_of(x, Ints(filter.begin() + 2, filter.end()), window, false);
  return contracted({x, weights},
                    [&](const UOps& nodes) { return ops::convolve(nodes[0], nodes[1], axes, groups); });
}

Tensor max_pool(const Tensor& x, const Ints& size, const Window& window) {
  return built(
      x, [&](UOp node) { return ops::pool(ReduceKind::Maximum, node, window_of(x, size, window, true)); });
}

Tensor avg_pool(const Tensor& x, const Ints& size, const Window& window) {
  return built(as_float(x),
               [&](UOp node) { return ops::average_pool(node, window_of(x, size, window, true), true); });
}

Tensor softmax(const Tensor& x, int64_t axis) {
  return built(as_float(x), [&](UOp node) { return ops::softmax(node, {axis}); });
}

Tensor log_softmax(const Tensor& x, int64_t axis) {
  return built(as_float(x), [&](UOp node) { return ops::log_softmax(node, {axis}); });
}

Tensor layer_norm(const Tensor& x, const Tensor& scale, const Tensor& bias, double epsilon) {
  return built(promoted({as_float(x), scale, bias}), [&](const UOps& nodes) {
    return ops::layer_norm(nodes[0], nodes[1], nodes[2], {-1}, epsilon);
  });
}

}  // namespace tenet::api
