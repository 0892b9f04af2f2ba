#include "ir/eval/positions.h"

#include <algorithm>

namespace tenet::eval {

std::optional<int64_t> source_position(UOp node, int64_t position) {
  if (node.op() == Op::Reshape) return position;
  const Shape& from = node[0].shape();
  const Ints strides = row_major_strides(from);
  int64_t source = 0;
  for (size_t axis = from.size(); axis-- > 0; position /= node.shape()[axis]) {
    int64_t index = position % node.shape()[axis];
    switch (node.op()) {
      case Op::Expand: index %= from[axis]; break;
      case Op::Pad: index -= node.arg_as<PadArg>().before[axis]; break;
      case Op::Shrink: index += node.arg_as<ShrinkArg>().start[axis]; break;
      case Op::Flip: index = node.arg_as<Ints>()[axis] != 0 ? from[axis] - 1 - index : index; break;
      default: break;
    }
    const size_t along = node.op() == Op::Permute ? node.arg_as<Ints>()[axis] : axis;
    if (index < 0 || index >= from[along]) return std::nullopt;
    source += index * strides[along];
  }
  return source;
}

Ints reduced_positions(UOp reduce, int64_t position) {
  const Shape& from = reduce[0].shape();
  const Ints strides = row_major_strides(from);
  Ints terms{0};
  for (size_t axis = from.size(); axis-- > 0;) {
    const bool removed = std::ranges::count(reduce.arg_as<ReduceArg>().axes, axis) > 0;
    const int64_t first = removed ? 0 : position % from[axis];
    if (!removed) position /= from[axis];
    Ints longer;
    for (int64_t index = first; index < (removed ? from[axis] : first + 1); ++index) {
      for (const int64_t term : terms) longer.push_back(index * strides[axis] + term);
    }
    terms = std::move(longer);
  }
  return terms;
}

}  // namespace tenet::eval
