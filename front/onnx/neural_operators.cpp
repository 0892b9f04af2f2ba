// Convolution, pooling and normalisation.

#include <algorithm>

#include "front/onnx/operator.h"
#include "front/ops/convolution.h"
#include "front/ops/elementwise.h"
#include "front/ops/movement.h"
#include "front/ops/neural.h"
#include "front/ops/reduction.h"
#include "ir/arithmetic.h"

namespace tenet::onnx {
namespace {

using namespace ops;

constexpr double kEpsilon = 1e-5;

Ints spatial_axes(UOp x) {
  if (rank(x) < 3) fail("it needs a batch axis, a channel axis and at least one more, not {}", type_of(x));
  return axis_range(2, rank(x));
}

Ints axes_from(UOp x, int64_t axis) { return axis_range(resolve_axis(axis, rank(x)), rank(x)); }

/// The upper limit keeps the arithmetic on windows inside 64 bits.
Ints checked(std::string_view name, Ints values, size_t count, int64_t least) {
  const auto out_of_range = [&](int64_t value) { return value < least || value > INT32_MAX; };
  if (values.size() != count || std::ranges::any_of(values, out_of_range)) {
    fail("`{}` must be {} values from {} to 2^31 - 1, not {}", name, count, least, to_string(values));
  }
  return values;
}

Window window_of(const Call& call, const Ints& kernel) {
  const size_t count = spatial_axes(call[0]).size();
  const auto list = [&](std::string_view name, size_t length, int64_t least) {
    return checked(name, call.attribute<Ints>(name).value_or(Ints(length, least)), length, least);
  };
  const Ints sizes = checked("kernel_shape", kernel, count, 1);
  const Ints strides = list("strides", count, 1);
  const Ints dilations = list("dilations", count, 1);
  const Ints pads = list("pads", 2 * count, 0);
  const std::string auto_pad = call.text("auto_pad", "NOTSET");
  if (auto_pad != "NOTSET" && pads != Ints(2 * count, 0)) fail("it has both `pads` and `auto_pad`");

  Window window;
  for (size_t i = 0; i < count; ++i) {
    WindowAxis axis{sizes[i], strides[i], dilations[i], pads[i], pads[count + i]};
    // With a stride of 1 the padding does not depend on the length, which may then be symbolic.
    const auto length = [&] { return axis.stride == 1 ? 1 : dim(call[0], 2 + std::ssize(window)); };
    const int64_t reach = (axis.size - 1) * axis.dilation + 1;
    if (auto_pad.starts_with("SAME")) {
      const int64_t total =
          std::max<int64_t>((ceil_div(length(), axis.stride) - 1) * axis.stride + reach - length(), 0);
      axis.before = auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
      axis.after = total - axis.before;
    } else if (call.flag("ceil_mode")) {
      // A last, partial window is kept unless it would start in the padding at the end.
      const int64_t slack = axis.before + length() + axis.after - reach;
      const auto overhang = static_cast<int64_t>(floor_mod(Wide{-slack}, axis.stride));
      if (slack + overhang < axis.before + length()) axis.overhang = overhang;
    }
    window.push_back(axis);
  }
  return window;
}

Window pool_window(const Call& call) { return window_of(call, call.required<Ints>("kernel_shape")); }

UOp conv(const Call& call) {
  const UOp weights = call[1];
  Ints kernel;
  for (const int64_t axis : spatial_axes(weights)) kernel.push_back(dim(weights, axis));
  const Window window = window_of(call, call.attribute<Ints>("kernel_shape").value_or(kernel));
  const UOp result = convolve(call[0], weights, window, call.integer("group", 1));
  return call.optional(2) ? add(result, per_channel(call[2], result)) : result;
}

/// Before opset 13 these operators act on all the axes from `axis` on, taken together.
template <UOp (*function)(UOp, const Ints&)>
UOp over_classes(const Call& call) {
  if (call.opset >= 13) return function(call[0], {call.integer("axis", -1)});
  return function(call[0], axes_from(call[0], call.integer("axis", 1)));
}

UOps layer_normalization(const Call& call) {
  const UOp x = call[0];
  const Standardized parts =
      standardize(x, axes_from(x, call.integer("axis", -1)), call.real("epsilon", kEpsilon));
  return {affine(parts.values, call[1], call.optional(2), x.dtype()), astype(parts.mean, DType::F32),
          astype(parts.inverse_deviation, DType::F32)};
}

UOp rms_normalization(const Call& call) {
  const Ints axes = axes_from(call[0], call.integer("axis", -1));
  return astype(rms_norm(call[0], call[1], axes, call.real("epsilon", kEpsilon)), call[1].dtype());
}

UOp instance_normalization(const Call& call) {
  const UOp x = call[0];
  return layer_norm(x, per_channel(call[1], x), per_channel(call[2], x), spatial_axes(x),
                    call.real("epsilon", kEpsilon));
}

UOp local_response_normalization(const Call& call) {
  const UOp x = widen(call[0]);
  const int64_t size = checked("size", {call.required<int64_t>("size")}, 1, 1).front();
  const UOp squares = pad(x * x, widths_on_axis(x, 1, (size - 1) / 2, size / 2));
  const UOp nearby = sum(sliding_window(squares, 1, size), {1});
  const UOp base = scalar_like(x, call.real("bias", 1)) +
                   nearby * scalar_like(x, call.real("alpha", 1e-4) / static_cast<double>(size));
  return astype(x / power(base, scalar_like(x, call.real("beta", 0.75))), call[0].dtype());
}

constexpr Operator kOperators[] = {
    {"Conv", 3, "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations kernel_shape pads strides group",
     conv},
    // `storage_order` concerns only the second output, which is not supported.
    {"MaxPool", 1,
     "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations kernel_shape pads strides ceil_mode "
     "storage_order",
     [](const Call& c) { return max_pool(c[0], pool_window(c)); }},
    {"AveragePool", 1,
     "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations kernel_shape pads strides ceil_mode "
     "count_include_pad",
     [](const Call& c) { return average_pool(c[0], pool_window(c), c.flag("count_include_pad")); }},
    {"GlobalMaxPool", 1, "", [](const Call& c) { return amax(c[0], spatial_axes(c[0]), true); }},
    {"GlobalAveragePool", 1, "", [](const Call& c) { return mean(c[0], spatial_axes(c[0]), true); }},

    {"Softmax", 1, "axis", over_classes<softmax>},
    {"LogSoftmax", 1, "axis", over_classes<log_softmax>},
    {"BatchNormalization", 5, "epsilon momentum spatial=1 training_mode=0",
     [](const Call& c) { return batch_norm(c[0], c[1], c[2], c[3], c[4], c.real("epsilon", kEpsilon)); }},
    {"LayerNormalization", 3, "axis epsilon stash_type=1", layer_normalization},
    {"RMSNormalization", 2, "axis epsilon stash_type=1", rms_normalization},
    {"InstanceNormalization", 3, "epsilon", instance_normalization},
    {"LRN", 1, "alpha beta bias size", local_response_normalization},
};

}  // namespace

std::span<const Operator> neural_operators() { return kOperators; }

}  // namespace tenet::onnx
