#include "ir/eval/strided.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <utility>

namespace tenet::eval {
namespace {

/// A copy is far quicker to read again than a layout beneath another, so small views are copied.
constexpr int64_t kLargestCopiedBroadcast = int64_t{1} << 28;

template <size_t kBytes>
void copy_elements(const std::byte* from, const Run& run, std::byte* to) {
  if (run.stride == 1) {
    std::memcpy(to, from, run.length * kBytes);
    return;
  }
  for (int64_t i = 0; i < run.length; ++i)
    std::memcpy(to + i * kBytes, from + i * run.stride * int64_t{kBytes}, kBytes);
}

/// Writes `from` to the places in `to` that `places` names.
void copy(const Strided& from, Array& to, const Layout& places) {
  Cursor source(from.layout);
  Cursor target(places);
  for (int64_t left = element_count(places.shape); left > 0;) {
    Run written = target.next_run(left);
    left -= written.length;
    if (written.stride != 1 || !from.beneath.empty()) {
      for (int64_t i = 0; i < written.length; ++i)
        to.set(written.start + i * written.stride, from.at(source.next()));
      continue;
    }
    while (written.length > 0) {
      const Run read = source.next_run(written.length);
      copy_run(from.storage, read, to, written.start);
      written.start += read.length;
      written.length -= read.length;
    }
  }
}

Array copied(const Strided& tensor) {
  Array result(tensor.storage.dtype(), tensor.layout.shape);
  copy(tensor, result, Layout::row_major(result.shape()));
  return result;
}

/// The same walk over as few axes as possible.
Layout merged(const Layout& layout) {
  Layout result{.offset = layout.offset};
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const int64_t size = layout.shape[axis];
    if (size == 1) continue;
    if (!result.shape.empty() && result.strides.back() == size * layout.strides[axis]) {
      result.shape.back() *= size;
      result.strides.back() = layout.strides[axis];
    } else {
      result.shape.push_back(size);
      result.strides.push_back(layout.strides[axis]);
    }
  }
  return result;
}

/// Strides can express a reshape if each new axis lies within one merged axis.
std::optional<Layout> reshaped(const Layout& layout, const Shape& shape) {
  if (element_count(shape) == 0) return Layout::row_major(shape);
  Layout rest = merged(layout);
  Layout result{shape, Ints(shape.size()), layout.offset};
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    if (rest.shape.back() % shape[axis] != 0) return std::nullopt;
    result.strides[axis] = rest.strides.back();
    rest.shape.back() /= shape[axis];
    rest.strides.back() *= shape[axis];
    if (rest.shape.back() == 1) {
      rest.shape.pop_back();
      rest.strides.pop_back();
    }
  }
  return result;
}

Strided with_shape(Strided tensor, const Shape& shape) {
  if (const std::optional<Layout> layout = reshaped(tensor.layout, shape)) {
    return {tensor.storage, *layout, tensor.beneath};
  }
  if (element_count(shape) <= std::max(tensor.storage.size(), kLargestCopiedBroadcast)) {
    return Strided::of(copied(tensor).reshaped(shape));
  }
  tensor.beneath.push_back(std::exchange(tensor.layout, Layout::row_major(shape)));
  return tensor;
}

Layout shrunk(Layout layout, const Ints& start, const Shape& size) {
  for (size_t axis = 0; axis < size.size(); ++axis) layout.offset += start[axis] * layout.strides[axis];
  layout.shape = size;
  return layout;
}

/// For Permute, Expand and Flip, which treat each axis alone.
Layout rearranged(UOp node, const Layout& from) {
  const Ints& values = node.arg_as<Ints>();
  Layout result{node.shape(), from.strides, from.offset};
  for (size_t axis = 0; axis < values.size(); ++axis) {
    if (node.op() == Op::Permute) result.strides[axis] = from.strides[values[axis]];
    if (node.op() == Op::Expand && from.shape[axis] == 1) result.strides[axis] = 0;
    if (node.op() == Op::Flip && values[axis] == 1) {
      result.offset += (from.shape[axis] - 1) * from.strides[axis];
      result.strides[axis] = -from.strides[axis];
    }
  }
  return result;
}

Array padded(UOp node, const Strided& tensor) {
  Array result(node.dtype(), node.shape());
  const Ints& before = node.arg_as<PadArg>().before;
  copy(tensor, result, shrunk(Layout::row_major(node.shape()), before, tensor.layout.shape));
  return result;
}

/// Calls `visit(i, place)` for each element i of `positions` that is in range, in row-major order, with
/// the place that it picks in `indexed`.
void for_each_pick(const Layout& indexed, int64_t axis, const Strided& positions, const auto& visit) {
  Layout rows{positions.layout.shape, indexed.strides, indexed.offset};
  rows.strides[axis] = 0;
  Cursor row(rows);
  Cursor position(positions.layout);
  for (int64_t i = 0, count = element_count(rows.shape); i < count; ++i) {
    const int64_t start = row.next();
    const Wide pick = positions.at(position.next()).as_int();
    if (pick < 0 || pick >= indexed.shape[axis]) continue;
    visit(i, start + static_cast<int64_t>(pick) * indexed.strides[axis]);
  }
}

Array gathered(UOp node, const Strided& tensor, const Strided& positions) {
  Array result(node.dtype(), node.shape());
  for_each_pick(tensor.layout, node.arg_as<int64_t>(), positions,
                [&](int64_t i, int64_t place) { result.set(i, tensor.at(place)); });
  return result;
}

Array scattered(UOp node, const Strided& tensor, const Strided& positions, const Array& updates) {
  Array result = copied(tensor);
  for_each_pick(Layout::row_major(node.shape()), node.arg_as<int64_t>(), positions,
                [&](int64_t i, int64_t place) { result.set(place, updates.at(i)); });
  return result;
}

Array put(const Strided& tensor, const Array& positions, const Array& values) {
  Array result = copied(tensor);
  for (int64_t i = 0; i < positions.size(); ++i) {
    const Wide place = positions.at(i).as_int();
    if (place >= 0 && place < result.size()) result.set(static_cast<int64_t>(place), values.at(i));
  }
  return result;
}

}  // namespace

void copy_run(const Array& from, const Run& run, Array& to, int64_t place) {
  const int64_t bytes = byte_size(from.dtype());
  const auto copy_each = bytes == 1   ? copy_elements<1>
                         : bytes == 2 ? copy_elements<2>
                         : bytes == 4 ? copy_elements<4>
                         : bytes == 8 ? copy_elements<8>
                                      : copy_elements<16>;
  copy_each(from.data() + run.start * bytes, run, to.data() + place * bytes);
}

Cursor::Cursor(const Layout& layout) : layout_(merged(layout)), counters_(layout_.shape.size()) {}

Run Cursor::next_run(int64_t most) {
  if (counters_.empty()) return {layout_.offset, 1, 1};
  const Run run{layout_.offset, layout_.strides.back(),
                std::min(most, layout_.shape.back() - counters_.back())};
  counters_.back() += run.length - 1;
  layout_.offset += (run.length - 1) * run.stride;
  next();
  return run;
}

int64_t Strided::locate(int64_t position) const {
  for (const Layout& layer : std::views::reverse(beneath)) {
    int64_t rest = std::exchange(position, layer.offset);
    for (size_t axis = layer.shape.size(); axis-- > 0; rest /= layer.shape[axis]) {
      position += rest % layer.shape[axis] * layer.strides[axis];
    }
  }
  return position;
}

Array Strided::dense() const {
  const Layout walk = merged(layout);
  const bool in_order = walk.offset == 0 && (walk.strides.empty() || walk.strides == Ints{1});
  const bool whole = element_count(layout.shape) == storage.size();
  return in_order && whole && beneath.empty() ? storage.reshaped(layout.shape) : copied(*this);
}

Strided move(UOp node, std::span<const Strided> sources) {
  const Strided& tensor = sources[0];
  switch (node.op()) {
    case Op::Reshape: return with_shape(tensor, node.shape());
    case Op::Permute:
    case Op::Expand:
    case Op::Flip: return {tensor.storage, rearranged(node, tensor.layout), tensor.beneath};
    case Op::Shrink:
      return {tensor.storage, shrunk(tensor.layout, node.arg_as<ShrinkArg>().start, node.shape()),
              tensor.beneath};
    case Op::Pad: return Strided::of(padded(node, tensor));
    case Op::Gather: return Strided::of(gathered(node, tensor, sources[1]));
    case Op::Scatter: return Strided::of(scattered(node, tensor, sources[1], sources[2].dense()));
    case Op::Put: return Strided::of(put(tensor, sources[1].dense(), sources[2].dense()));
    default: fail("`{}` is not a tensor op", node.op());
  }
}

}  // namespace tenet::eval
