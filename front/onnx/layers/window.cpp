#include "front/onnx/layers/window.h"

#include <algorithm>

#include "ir/eval/arithmetic.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {

using namespace ops;

Ints spatial_axes(UOp x) {
  if (rank(x) < 3) fail("it needs a batch axis, a channel axis and at least one more, not {}", type_of(x));
  return axis_range(2, rank(x));
}

Ints checked_list(std::string_view name, Ints values, size_t count, int64_t least) {
  const auto out_of_range = [&](int64_t value) { return value < least || value > INT32_MAX; };
  if (values.size() != count || std::ranges::any_of(values, out_of_range)) {
    fail("`{}` must be {} values from {} to 2^31 - 1, not {}", name, count, least, to_string(values));
  }
  return values;
}

Window stated_window(const Call& call, const Ints& sizes) {
  const size_t count = sizes.size();
  const auto list = [&](std::string_view name) {
    return checked_list(name, call.attribute<Ints>(name).value_or(Ints(count, 1)), count, 1);
  };
  const Ints strides = list("strides");
  const Ints dilations = list("dilations");
  // ONNX forbids `pads` beside `auto_pad`. Converters write both, and ONNX Runtime then follows `auto_pad`.
  const bool is_automatic = call.text("auto_pad", "NOTSET") != "NOTSET";
  const Ints none(2 * count, 0);
  const Ints pads =
      is_automatic ? none
                   : checked_list("pads", call.attribute<Ints>("pads").value_or(none), 2 * count, INT32_MIN);
  Window window;
  for (size_t i = 0; i < count; ++i)
    window.push_back({sizes[i], strides[i], dilations[i], pads[i], pads[count + i]});
  return window;
}

Window window_of(const Call& call, const Ints& sizes) {
  const Ints axes = spatial_axes(call[0]);
  Window window = stated_window(call, checked_list("kernel_shape", sizes, axes.size(), 1));
  const std::string auto_pad = call.text("auto_pad", "NOTSET");
  for (size_t i = 0; i < window.size(); ++i) {
    WindowAxis& axis = window[i];
    // With a stride of 1 the padding does not depend on the length, which may then be symbolic.
    const auto length = [&] { return axis.stride == 1 ? 1 : dim(call[0], axes[i]); };
    if (auto_pad.starts_with("SAME")) {
      const int64_t total =
          std::max<int64_t>((ceil_div(length(), axis.stride) - 1) * axis.stride + axis.reach() - length(), 0);
      axis.before = auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
      axis.after = total - axis.before;
    } else if (call.flag("ceil_mode")) {
      // A last, partial window is kept unless it would start in the padding at the end.
      const int64_t slack = axis.before + length() + axis.after - axis.reach();
      const auto overhang = static_cast<int64_t>(floor_mod(Wide{-slack}, axis.stride));
      if (slack + overhang < axis.before + length()) axis.overhang = overhang;
      // Some models pool globally with a window that is far longer than any input.
      if (axis.overhang == -slack && axis.dilation == 1) axis.size -= std::exchange(axis.overhang, 0);
    }
  }
  return window;
}

Ints filter_sizes(const Call& call, UOp weights) {
  Ints sizes;
  for (const int64_t axis : spatial_axes(weights)) sizes.push_back(dim(weights, axis));
  return checked_list("kernel_shape", call.attribute<Ints>("kernel_shape").value_or(sizes), sizes.size(), 1);
}

}  // namespace tenet::onnx
