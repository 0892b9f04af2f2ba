// Convolution and pooling.

#include <algorithm>
#include <cmath>

#include "front/onnx/layers/window.h"
#include "front/onnx/operator.h"
#include "front/ops/neural.h"
#include "front/ops/reduction.h"
#include "ir/eval/arithmetic.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

Window pool_window(const Call& call) { return window_of(call, call.required<Ints>("kernel_shape")); }

UOp with_bias(const Call& call, UOp result) {
  return call.optional(2) ? add(result, per_channel(flatten(call[2]), result)) : result;
}

UOp conv(const Call& call) {
  const auto [x, window] = padded_input(call, filter_sizes(call, call[1]), constant_like(call[0], 0));
  return with_bias(call, convolve(x, call[1], window, call.integer("group", 1)));
}

UOp conv_transpose(const Call& call) {
  Window window = stated_window(call, filter_sizes(call, call[1]));
  const size_t count = window.size();
  const Ints extra = checked_list("output_padding",
                                  call.attribute<Ints>("output_padding").value_or(Ints(count, 0)), count, 0);
  std::optional<Ints> wanted = call.attribute<Ints>("output_shape");
  if (wanted && wanted->size() == count + 2) wanted->erase(wanted->begin(), wanted->begin() + 2);
  if (wanted) checked_list("output_shape", *wanted, count, 1);
  const std::string auto_pad = call.text("auto_pad", "NOTSET");

  Sizes spatial;
  for (WindowAxis& axis : window) {
    const size_t i = spatial.size();
    const Size length = size_of(call[0], 2 + std::ssize(spatial));
    const Size whole = (length - 1) * axis.stride + axis.reach() + extra[i];
    const bool is_fitted = wanted || auto_pad.starts_with("SAME");
    spatial.push_back(wanted      ? Size((*wanted)[i])
                      : is_fitted ? length * axis.stride
                                  : whole - axis.before - axis.after);
    if (!is_fitted) continue;
    const Size cut = larger(whole - spatial.back(), 0);
    if (!cut.is_fixed()) fail_unfixed(cut, "`output_shape` needs an input of a fixed size");
    axis.before = (cut.constant() + (auto_pad == "SAME_UPPER" ? 0 : 1)) / 2;
  }
  return with_bias(call, convolve_transposed(call[0], call[1], window, spatial, call.integer("group", 1)));
}

UOp columns_to_image(const Call& call) {
  const Ints image = call.ints(1);
  const Window window = stated_window(call, checked_list("block_shape", call.ints(2), image.size(), 1));
  checked_list("image_shape", image, window.size(), 1);
  Sizes sizes = {size_of(call[0], 0), -1};
  for (const WindowAxis& axis : window) sizes.emplace_back(axis.size);
  for (size_t i = 0; i < window.size(); ++i) {
    const int64_t slack = window[i].before + image[i] + window[i].after - window[i].reach();
    if (slack < 0) fail("a block does not fit in the image {}", to_string(image));
    sizes.emplace_back(slack / window[i].stride + 1);
  }
  if (rank(call[0]) != 3 || product_of(std::span(sizes).last(window.size())) != size_of(call[0], 2))
    fail("{} does not hold the blocks of the image {}", type_of(call[0]), to_string(image));
  return overlap_add(view(call[0], sizes), window, sizes_of(image));
}

UOps max_pooled(const Call& call) {
  const UOp x = call[0];
  if (!call.wants(1)) {
    const auto [padded, window] = padded_input(call, call.required<Ints>("kernel_shape"),
                                               call.graph.constant(identity(ReduceKind::Maximum, x.dtype())));
    return {pool(ReduceKind::Maximum, padded, window)};
  }
  const Window window = pool_window(call);
  UOp positions = max_pool_positions(x, window);
  if (call.flag("storage_order")) {
    // What each element's position would be with the spatial axes in the opposite order.
    Ints order = all_axes(x);
    std::reverse(order.begin() + 2, order.end());
    positions =
        take(flatten(transpose(positions_in(call.graph, transpose(x, order).sizes()), order)), positions, 0);
  }
  return {pool(ReduceKind::Maximum, x, window), positions};
}

UOp max_unpool(const Call& call) {
  const UOp x = call[0];
  Sizes sizes = x.sizes();
  const Window window = pool_window(call);
  for (size_t i = 0; i < window.size(); ++i)
    sizes[2 + i] =
        (sizes[2 + i] - 1) * window[i].stride + window[i].size - window[i].before - window[i].after;
  if (call.optional(2)) sizes = sizes_of(checked_list("output_shape", call.ints(2), sizes.size(), 0));
  const UOp zeros = flatten(broadcast_to_sizes(constant_like(x, 0), sizes));
  call.scope.require_within(call[1], 0, size_of(zeros, 0));
  return view(scatter(zeros, flatten(call[1]), flatten(x), 0), sizes);
}

/// The order is a float in opset 1, and an integer after it.
UOp norm_pooled(const Call& call, const std::function<UOp(UOp)>& total) {
  const double order = call.opset < 2 ? call.real("p", 2) : static_cast<double>(call.integer("p", 2));
  if (!is_float(call[0].dtype()) || !(order > 0)) fail("{} has no norm of order {}", type_of(call[0]), order);
  const UOp x = widen(call[0]);
  if (order == std::floor(order) && order <= INT32_MAX)
    return astype(p_norm(x, static_cast<int64_t>(order), total), call[0].dtype());
  const UOp sums = total(power(unary(Op::Abs, x), scalar_like(x, order)));
  return astype(power(sums, scalar_like(x, 1 / order)), call[0].dtype());
}

/// A convolution of each channel over its own past. The state holds the samples that the next call needs.
UOps causal_convolution(const Call& call) {
  const UOp x = call[0];
  if (rank(x) != 3 || rank(call[1]) != 3 || dim(call[1], 0) != dim(x, 1))
    fail("the weights {} do not suit {}", type_of(call[1]), type_of(x));
  const Ints kernel =
      checked_list("kernel size, dilation", {dim(call[1], 2), call.integer("dilation", 1)}, 2, 1);
  const WindowAxis axis{.size = kernel[0], .dilation = kernel[1]};
  const int64_t history = axis.reach() - 1;
  if (call.optional(3) && size_of(call[3], -1) != history)
    fail("the state must hold {} samples, not {}", history, size_of(call[3], -1));
  const UOp samples =
      call.optional(3) ? concatenate(UOps{call[3], x}, 2) : pad(x, widths_on_axis(x, 2, history, 0));
  const UOp state = narrow(samples, 2, size_of(x, 2), history);
  if (size_of(x, 2) == 0) return {x, state};
  UOp result = convolve(widen(samples), widen(call[1]), {axis}, dim(x, 1));
  if (call.optional(2)) result = add(result, per_channel(widen(call[2]), result));
  if (call.text("activation", "none") != "none") result = result * sigmoid(result);
  return {astype(result, x.dtype()), state};
}

}  // namespace

constexpr OperatorTable kConvolutionOperators = {
    {"Conv", 3, kWindowAttributes, conv, "group"},
    {"ConvTranspose", 3, kWindowAttributes, conv_transpose, "group output_padding output_shape"},
    {"CausalConvWithState", 4, "activation=none|silu|swish dilation", causal_convolution},
    {"Col2Im", 3, "dilations pads strides", columns_to_image},
    {"MaxPool", 1, kWindowAttributes, max_pooled, "ceil_mode storage_order"},
    {"MaxUnpool", 3, "kernel_shape pads strides", max_unpool},
    {"AveragePool", 1, kWindowAttributes,
     [](const Call& c) { return average_pool(c[0], pool_window(c), c.flag("count_include_pad")); },
     "ceil_mode count_include_pad"},
    {"LpPool", 1, kWindowAttributes,
     [](const Call& c) {
       return norm_pooled(c, [&](UOp x) { return pool(ReduceKind::Sum, x, pool_window(c)); });
     },
     "ceil_mode p"},
    {"GlobalMaxPool", 1, "", [](const Call& c) { return amax(c[0], spatial_axes(c[0]), true); }},
    {"GlobalAveragePool", 1, "", [](const Call& c) { return mean(c[0], spatial_axes(c[0]), true); }},
    {"GlobalLpPool", 1, "p",
     [](const Call& c) { return norm_pooled(c, [](UOp x) { return sum(x, spatial_axes(x), true); }); }},
};

}  // namespace tenet::onnx
