#include "front/onnx/layers/window.h"

#include <algorithm>

#include "ir/eval/arithmetic.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {

using namespace ops;

namespace {

bool pads_to_same(const Call& call) { return call.text("auto_pad", "NOTSET").starts_with("SAME"); }

/// Before and after an axis, so that there is a window for every `stride` elements.
std::pair<Size, Size> same_padding(const Call& call, const WindowAxis& axis, const Size& length) {
  const Size total = larger(axis.reach() - 1 - floor_remainder(length + (axis.stride - 1), axis.stride), 0);
  const Size half = floor_quotient(total, 2);
  return call.text("auto_pad", "") == "SAME_UPPER" ? std::pair(half, total - half)
                                                   : std::pair(total - half, half);
}

/// A last, partial window is kept unless it would start in the padding at the end.
void keep_last_window(WindowAxis& axis, const Size& length) {
  const int64_t most = std::min(axis.stride, axis.reach() - axis.after) - 1;
  const auto lack_at = [&](int64_t live) { return axis.reach() - axis.before - live - axis.after; };
  // Some models pool globally with a window that is far longer than any input.
  const int64_t excess = lack_at(length.greatest());
  if (axis.dilation == 1 && excess >= 0 && lack_at(length.least()) <= most) {
    axis.overhang = length.greatest() - length.least();
    axis.size -= excess;
  } else if (length.is_fixed()) {
    const auto overhang = static_cast<int64_t>(floor_mod(Wide{lack_at(length.constant())}, axis.stride));
    if (overhang <= most) axis.overhang = overhang;
  } else {
    axis.overhang = std::max<int64_t>(most, 0);  // no window reaches what is not needed of it
  }
}

}  // namespace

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
  for (size_t i = 0; i < window.size(); ++i) {
    if (pads_to_same(call)) {
      const auto [before, after] = same_padding(call, window[i], size_of(call[0], axes[i]));
      if (!before.is_fixed() || !after.is_fixed())
        fail_unfixed(before + after, "its padding needs a fixed size");
      window[i].before = before.constant();
      window[i].after = after.constant();
    } else if (call.flag("ceil_mode")) {
      keep_last_window(window[i], size_of(call[0], axes[i]));
    }
  }
  return window;
}

std::pair<UOp, Window> padded_input(const Call& call, const Ints& sizes, UOp fill) {
  UOp x = call[0];
  if (!x.is_symbolic() || !pads_to_same(call)) return {x, window_of(call, sizes)};
  const Ints axes = spatial_axes(x);
  Window window = stated_window(call, checked_list("kernel_shape", sizes, axes.size(), 1));
  Widths widths{Sizes(rank(x)), Sizes(rank(x))};
  for (size_t i = 0; i < window.size(); ++i) {
    std::tie(widths.before[axes[i]], widths.after[axes[i]]) =
        same_padding(call, window[i], size_of(x, axes[i]));
  }
  if (all_fixed(widths.before) && all_fixed(widths.after)) return {x, window_of(call, sizes)};
  return {pad(x, widths, fill), window};
}

Ints filter_sizes(const Call& call, UOp weights) {
  Ints sizes;
  for (const int64_t axis : spatial_axes(weights)) sizes.push_back(dim(weights, axis));
  return checked_list("kernel_shape", call.attribute<Ints>("kernel_shape").value_or(sizes), sizes.size(), 1);
}

}  // namespace tenet::onnx
