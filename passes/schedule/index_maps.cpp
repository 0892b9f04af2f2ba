#include "passes/schedule/index_maps.h"

#include "ir/build.h"
#include "passes/kernel.h"

namespace tenet {
namespace {

/// Maps each shortest run of axes that has the same size on both sides by itself, so that the axes that a
/// reshape leaves alone never meet a division.
UOps reshaped_indices(UOp node, std::span<const UOp> indices) {
  Graph& graph = node.graph();
  const Shape& from = node[0].shape();
  const Shape& to = node.shape();
  UOps result(from.size(), graph.index(0));
  if (element_count(from) == 0) return result;

  size_t to_end = 0;
  for (size_t first = 0, end = 0; first < from.size(); first = end) {
    const size_t to_first = to_end;
    int64_t from_size = from[end++];
    for (int64_t to_size = 1; to_size != from_size;) {
      if (to_size < from_size) {
        to_size *= to[to_end++];
      } else {
        from_size *= from[end++];
      }
    }
    const UOp flat = flat_offset(graph, indices.subspan(to_first, to_end - to_first),
                                 Shape(to.begin() + to_first, to.begin() + to_end));
    for (size_t axis = first; axis < end; ++axis) {
      from_size /= from[axis];
      const UOp quotient = floor_div(flat, from_size);
      result[axis] = axis == first ? quotient : floor_mod(quotient, from[axis]);
    }
  }
  return result;
}

UOps moved_indices(UOp node, std::span<const UOp> indices) {
  if (node.op() == Op::Reshape) return reshaped_indices(node, indices);
  const Shape& from = node[0].shape();
  UOps result(from.size());
  for (size_t axis = 0; axis < from.size(); ++axis) {
    const UOp index = indices[axis];
    switch (node.op()) {
      case Op::Permute: result[node.arg_as<Ints>()[axis]] = index; break;
      case Op::Expand: result[axis] = from[axis] == 1 ? node.graph().index(0) : index; break;
      case Op::Pad: result[axis] = index + -node.arg_as<PadArg>().before[axis]; break;
      case Op::Shrink: result[axis] = index + node.arg_as<ShrinkArg>().start[axis]; break;
      case Op::Flip: result[axis] = node.arg_as<Ints>()[axis] != 0 ? -index + (from[axis] - 1) : index; break;
      default: fail<InternalError>("`{}` is not a movement op", node.op());
    }
  }
  return result;
}

}  // namespace

UOps source_indices(UOp node, std::span<const UOp> indices, PassContext& context) {
  UOps result = moved_indices(node, indices);
  for (UOp& index : result) index = context.simplify(index);
  return result;
}

UOps reduce_source_indices(UOp reduce, std::span<const UOp> indices, std::span<const UOp> reduced) {
  UOps result(indices.begin(), indices.end());
  const Ints& axes = reduce.arg_as<ReduceArg>().axes;
  for (size_t i = 0; i < axes.size(); ++i) result.insert(result.begin() + axes[i], reduced[i]);
  return result;
}

Shape reduced_shape(UOp reduce) {
  Shape shape;
  for (const int64_t axis : reduce.arg_as<ReduceArg>().axes) shape.push_back(reduce[0].shape()[axis]);
  return shape;
}

}  // namespace tenet
