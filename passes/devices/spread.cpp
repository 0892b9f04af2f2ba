#include "passes/devices/spread.h"

#include <algorithm>
#include <numeric>

#include "ir/core/symbolic.h"

namespace tenet::devices {
namespace {

/// Moves each boundary between parts, for an axis of this size.
std::optional<Spread> recut(Spread spread, const Size& size, const std::function<int64_t(int64_t)>& moved) {
  if (!size.is_fixed()) return std::nullopt;
  int64_t start = 0;
  for (Part& part : spread.parts) {
    const bool is_last = &part == &spread.parts.back();
    const int64_t end =
        is_last ? size.constant() : std::clamp(moved(part.start + part.size), start, size.constant());
    part = {part.device, start, end - start};
    start = end;
  }
  const Part first = spread.parts[0];
  std::erase_if(spread.parts, [](const Part& part) { return part.size == 0; });
  if (spread.parts.empty()) spread.parts = {first};
  return spread;
}

std::optional<Spread> reshaped(UOp node, Spread spread) {
  const std::optional<int64_t> axis = axis_like(node, node[0], *spread.axis);
  if (!axis || !node.sizes()[*axis].is_fixed()) return std::nullopt;
  // Both axes cover one period, so a boundary must fall at a whole fraction of each.
  const int64_t from = node[0].shape()[*spread.axis];
  const int64_t to = node.shape()[*axis];
  const int64_t fractions = std::gcd(from, to);
  if (fractions <= 1 && spread.parts.size() > 1) return std::nullopt;
  spread.axis = axis;
  return recut(spread, to, [&](int64_t end) {
    return (end + from / fractions / 2) / (from / fractions) * (to / fractions);
  });
}

}  // namespace

Spread even_spread(const Ints& devices, int64_t axis, int64_t size) {
  const int64_t count = std::ssize(devices);
  Spread spread = whole_on(devices);
  spread.axis = axis;
  for (int64_t i = 0; i < count; ++i) spread.parts[i].start = i + 1;
  return recut(spread, size,
               [&](int64_t parts) { return parts * (size / count) + std::min(parts, size % count); })
      .value();
}

Spread whole_on(const Ints& devices) {
  Spread spread;
  for (const int64_t device : devices) spread.parts.push_back({device});
  return spread;
}

Ints devices_of(const Spread& spread) {
  Ints devices;
  for (const Part& part : spread.parts) devices.push_back(part.device);
  return devices;
}

std::optional<Spread> following(UOp node, size_t position, Spread source) {
  const int64_t axis = source.axis.value();
  const auto shifted = [&](const Size& distance) -> std::optional<Spread> {
    if (!distance.is_fixed()) return std::nullopt;
    return recut(source, node.sizes()[*source.axis], [&](int64_t end) { return end + distance.constant(); });
  };
  switch (node.op()) {
    case Op::Reshape: return reshaped(node, source);
    case Op::Pad: return shifted(size_lists(node)[0][axis]);
    case Op::Shrink: return shifted(size_lists(node)[0][axis] * -1);
    case Op::Permute: {
      const Ints& order = node.arg_as<Ints>();
      source.axis = std::ranges::find(order, axis) - order.begin();
      return shifted(0);
    }
    case Op::Flip:
      if (node.arg_as<Ints>()[axis] != 0) {
        std::ranges::reverse(source.parts);
        for (Part& part : source.parts) part.start = node.shape()[axis] - part.start - part.size;
      }
      return shifted(0);
    case Op::Reduce: {
      const Ints& axes = node.arg_as<ReduceArg>().axes;
      if (std::ranges::count(axes, axis) != 0) return std::nullopt;
      source.axis = axis - (std::ranges::lower_bound(axes, axis) - axes.begin());
      return shifted(0);
    }
    case Op::Gather:
    case Op::Scatter:
      return axis != node.arg_as<int64_t>() || (node.op() == Op::Gather && position == 1) ? shifted(0)
                                                                                          : std::nullopt;
    case Op::Put: return std::nullopt;
    default: return shifted(0);
  }
}

UOp slab(UOp tensor, int64_t axis, int64_t start, int64_t size) {
  SizeLists box = {Sizes(tensor.shape().size()), tensor.sizes()};
  box[0][axis] = start;
  box[1][axis] = size;
  return moved(Op::Shrink, tensor, box);
}

UOp whole_box(UOp tensor) {
  return moved(Op::Shrink, tensor, {Sizes(tensor.shape().size()), tensor.sizes()});
}

Size row_major_stride(UOp tensor, int64_t axis) {
  const Sizes sizes = tensor.sizes();
  return product_of(std::span(sizes).subspan(axis + 1));
}

std::optional<int64_t> axis_like(UOp tensor, UOp other, int64_t axis) {
  // The last, since any before it with the same period have a size of 1.
  for (int64_t own = std::ssize(tensor.shape()); own-- > 0;) {
    if (row_major_stride(tensor, own - 1) == row_major_stride(other, axis - 1)) return own;
  }
  return std::nullopt;
}

}  // namespace tenet::devices
