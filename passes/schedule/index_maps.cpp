#include "passes/schedule/index_maps.h"

#include "ir/core/build.h"
#include "ir/core/symbolic.h"

namespace tenet {
namespace {

/// The row-major position of `indices`, not simplified.
UOp position_of(Graph& graph, std::span<const UOp> indices, std::span<const Size> sizes) {
  UOp position;
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    const UOp term = indices[axis] * size_node(graph, product_of(sizes.subspan(axis + 1)));
    position = position ? position + term : term;
  }
  return position ? position : graph.index(0);
}

/// The lengths of the shortest runs, the first not empty, with which two shapes start and hold equally many.
std::pair<size_t, size_t> shortest_equal_runs(std::span<const Size> from, std::span<const Size> to) {
  for (size_t length = 1; length <= from.size(); ++length) {
    const Size count = product_of(from.first(length));
    Size other_count = 1;
    for (size_t other = 0; other <= to.size(); ++other) {
      if (other_count == count) return {length, other};
      if (other < to.size()) other_count = other_count * to[other];
    }
  }
  fail<InternalError>("{} is no reshape of {}", to_string(to), to_string(from));
}

/// Maps each shortest run of axes that has the same size on both sides by itself, so that the axes that a
/// reshape leaves alone never meet a division.
UOps reshaped_indices(Graph& graph, std::span<const UOp> indices, std::span<const Size> from,
                      std::span<const Size> to) {
  UOps result;
  if (element_count(bounds_of(from)) == 0) result.assign(from.size(), graph.index(0));
  while (result.size() < from.size()) {
    const std::span<const Size> rest = from.subspan(result.size());
    const auto [length, other] = shortest_equal_runs(rest, to);
    const UOp position = position_of(graph, indices.first(other), to.first(other));
    result = concatenated(result, indices_at(position, {rest.begin(), rest.begin() + length}));
    indices = indices.subspan(other);
    to = to.subspan(other);
  }
  return result;
}

UOps moved_indices(UOp node, std::span<const UOp> indices) {
  Graph& graph = node.graph();
  const Op op = node.op();
  const Sizes from = node[0].sizes();
  if (op == Op::Reshape) return reshaped_indices(graph, indices, from, node.sizes());
  const Sizes offsets = op == Op::Pad || op == Op::Shrink ? size_lists(node)[0] : Sizes();
  UOps result(from.size());
  for (size_t axis = 0; axis < from.size(); ++axis) {
    const UOp index = indices[axis];
    switch (op) {
      case Op::Permute: result[node.arg_as<Ints>()[axis]] = index; break;
      case Op::Expand: result[axis] = from[axis] == 1 ? graph.index(0) : index; break;
      case Op::Pad: result[axis] = index + size_node(graph, offsets[axis] * -1); break;
      case Op::Shrink: result[axis] = index + size_node(graph, offsets[axis]); break;
      case Op::Flip:
        result[axis] = node.arg_as<Ints>()[axis] != 0 ? -index + size_node(graph, from[axis] - 1) : index;
        break;
      default: fail<InternalError>("`{}` is not a movement op", op);
    }
  }
  return result;
}

/// A bound on i64 positions that are made from counters and from constants that are not negative.
std::optional<Size> last_position(UOp positions, int depth = 0) {
  constexpr int kDeepest = 12;
  const Op op = positions.op();
  const Facts& facts = positions.facts();
  if (depth == kDeepest || positions.dtype() != DType::I64 || facts.lo < 0 || facts.hi > kMaxElements)
    return std::nullopt;
  if (op == Op::Const || op == Op::Iota) return static_cast<int64_t>(facts.hi);
  if (op == Op::Shrink && positions[0].op() == Op::Iota)
    return size_lists(positions)[0][0] + positions.sizes()[0] - 1;
  if (has_flag(op, View)) return last_position(positions[0], depth + 1);
  if (op != Op::Add && op != Op::Mul) return std::nullopt;
  const std::optional<Size> a = last_position(positions[0], depth + 1);
  const std::optional<Size> b = last_position(positions[1], depth + 1);
  if (!a || !b || (op == Op::Mul && !a->is_fixed() && !b->is_fixed())) return std::nullopt;
  return size_operation(op, *a, *b);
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

Sizes reduced_sizes(UOp reduce) {
  const Sizes all = reduce[0].sizes();
  Sizes sizes;
  for (const int64_t axis : reduce.arg_as<ReduceArg>().axes) sizes.push_back(all[axis]);
  return sizes;
}

Shape reduced_shape(UOp reduce) { return bounds_of(reduced_sizes(reduce)); }

DType total_type(UOp reduce) {
  const bool sums = reduce.arg_as<ReduceArg>().kind == ReduceKind::Sum;
  return sums && is_half(reduce.dtype()) ? DType::F32 : reduce.dtype();
}

UOp inside_shape(Graph& graph, std::span<const UOp> indices, const Shape& shape) {
  UOp all = graph.boolean(true);
  for (size_t axis = 0; axis < shape.size(); ++axis) all = all & within(indices[axis], shape[axis]);
  return all;
}

UOp counter_behind(UOp put) {
  const UOp counter = iota(put.graph(), DType::I64, product_of(put.sizes()));
  UOp view = put[1];
  while (view != counter && has_flag(view.op(), View) && view.op() != Op::Expand) view = view[0];
  return view == counter ? counter : UOp();
}

UOps put_indices(UOp put, UOps indices, PassContext& context) {
  const UOp counter = counter_behind(put);
  UOp view = put[1];
  // The last reshape and the one back to the tensor's shape are taken as one, which spares divisions.
  for (; view != counter && (view.op() != Op::Reshape || view[0] != counter); view = view[0])
    indices = source_indices(view, indices, context);
  UOps place = reshaped_indices(put.graph(), indices, put.sizes(), view.sizes());
  for (UOp& index : place) index = context.simplify(index);
  return place;
}

bool is_window(UOp node) {
  if (node.op() != Op::Gather) return false;
  const Size size = node[0].sizes()[node.arg_as<int64_t>()];
  const std::optional<Size> last = size.is_fixed() ? std::nullopt : last_position(node[1]);
  return last && never_exceeds(*last + 1, size);
}

UOps indices_at(UOp position, const Sizes& sizes) {
  Graph& graph = position.graph();
  UOps indices;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const UOp stride = size_node(graph, product_of(std::span(sizes).subspan(axis + 1)));
    const UOp quotient = binary(Op::FloorDiv, position, stride);
    indices.push_back(axis == 0 ? quotient : binary(Op::FloorMod, quotient, size_node(graph, sizes[axis])));
  }
  return indices;
}

UOp ElementValues::known(UOp node, UOps indices) {
  NodeElement wanted{node, std::move(indices)};
  if (const auto found = values_.find(wanted); found != values_.end()) return found->second;
  pending_.push_back(std::move(wanted));
  return {};
}

UOp ElementValues::resolve(UOp node, const UOps& indices, const std::function<UOp(UOp, const UOps&)>& build) {
  known(node, indices);
  while (!pending_.empty()) {
    const NodeElement next = pending_.back();
    const UOp value = values_.contains(next) ? values_.at(next) : build(next.first, next.second);
    if (!value) continue;
    values_.emplace(next, value);
    pending_.pop_back();
  }
  return known(node, indices);
}

}  // namespace tenet
