#include "verify/equiv/constants.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <unordered_set>

#include "ir/core/build.h"
#include "ir/core/places.h"
#include "ir/eval/evaluator.h"

namespace tenet::equiv {
namespace {

/// Larger results are mostly broadcasts on their way into a reduction.
constexpr int64_t kLargestResult = int64_t{1} << 25;
constexpr int64_t kLongestReduction = int64_t{1} << 30;
constexpr size_t kMostPermutedAxes = 6;

bool is_worth_folding(UOp node) {
  const Op op = node.op();
  if (op == Op::Data) return true;
  if (node.sources().empty() || op == Op::Reshape || op == Op::Permute || op == Op::Expand) return false;
  return element_count(node.shape()) <= kLargestResult && element_count(node[0].shape()) <= kLongestReduction;
}

bool repeats_along(const Array& array, size_t axis) {
  const size_t slice = row_major_strides(array.shape())[axis] * byte_size(array.dtype());
  const size_t block = slice * array.shape()[axis];
  for (size_t start = 0; start < array.byte_count(); start += block) {
    if (std::memcmp(array.data() + start, array.data() + start + slice, block - slice) != 0) return false;
  }
  return true;
}

Array first_slice(const Array& array, size_t axis) {
  Shape shape = array.shape();
  shape[axis] = 1;
  Array result(array.dtype(), shape);
  const size_t slice = row_major_strides(shape)[axis] * byte_size(array.dtype());
  for (size_t start = 0; start < result.byte_count(); start += slice)
    std::memcpy(result.data() + start, array.data() + start * array.shape()[axis], slice);
  return result;
}

/// A formula for the elements in row-major order, or null. There are at least two.
UOp as_progression(Graph& graph, const Array& array) {
  const DType type = array.dtype();
  if (type == DType::Bool) return {};
  const Wide start = is_float(type) ? 0 : array.at(0).as_int();
  const Wide step = is_float(type) ? 1 : array.at(1).as_int() - start;
  for (int64_t position = 0; position < array.size(); ++position) {
    if (array.at(position) != Scalar::from_int(type, start + step * position)) return {};
  }
  const UOp iota = graph.make(Op::Iota, {}, IotaArg{type, array.size()});
  return is_float(type) ? iota : iota * constant_like(iota, step) + constant_like(iota, start);
}

size_t unordered_hash(const Array& array) {
  size_t sum = hash_combine(static_cast<size_t>(array.dtype()), array.size());
  for (int64_t position = 0; position < array.size(); ++position)
    sum += hash_combine(1, array.at(position).bits());
  return sum;
}

/// Whether the elements of `to` are those of `from` under this shape, with its axes in this order.
bool is_permuted(const Array& from, const Shape& shape, const Ints& order, const Array& to) {
  const Ints strides = row_major_strides(shape);
  Ints index(shape.size());
  int64_t offset = 0;
  for (int64_t position = 0; position < to.size(); ++position) {
    if (from.at(offset) != to.at(position)) return false;
    for (size_t axis = order.size(); axis-- > 0;) {
      offset += strides[order[axis]];
      if (++index[axis] < shape[order[axis]]) break;
      offset -= strides[order[axis]] * index[axis];
      index[axis] = 0;
    }
  }
  return true;
}

/// A view of `data` that has the elements of `array` in row-major order, or null.
UOp permutation_of(UOp data, const Array& array) {
  const auto& known = data.arg_as<Array>();
  if (known.dtype() != array.dtype() || known.size() != array.size()) return {};
  if (known.reshaped(array.shape()) == array) return data;
  // The axes that were moved are those of one shape or the other.
  for (const bool own_axes : {true, false}) {
    const Shape& axes = own_axes ? known.shape() : array.shape();
    Ints order(axes.size());
    std::iota(order.begin(), order.end(), 0);
    while (axes.size() <= kMostPermutedAxes && std::ranges::next_permutation(order).found) {
      Shape shape = axes;
      for (size_t axis = 0; axis < axes.size() && !own_axes; ++axis) shape[order[axis]] = axes[axis];
      if (is_permuted(known, shape, order, array)) return permute(reshape(data, shape), order);
    }
  }
  return {};
}

}  // namespace

UOp ConstantFolder::folded(UOp sink) {
  std::unordered_set<UOp> varying;
  const auto varies = [&](UOp node) { return varying.contains(node); };
  return transform(sink, [&](UOp original, std::span<const UOp> sources) {
    const UOp node = original.with_sources(sources);
    const Op op = node.op();
    if (op == Op::Param || op == Op::Var || op == Op::Sink || node.is_symbolic() ||
        std::holds_alternative<SizeLists>(node.arg()) || std::ranges::any_of(sources, varies)) {
      varying.insert(node);
      return node;
    }
    if (const auto found = folded_.find(node); found != folded_.end()) return found->second;
    const UOp magnitude = magnitude_for(node);
    const UOp result = !is_worth_folding(node) ? node
                       : op == Op::Data        ? canonical(node.graph(), node.arg_as<Array>(), {})
                                               : canonical(node.graph(), evaluate_tensor(node), magnitude);
    if (magnitude) magnitudes_.emplace(result, magnitude);
    return folded_[node] = result;
  });
}

/// Null if nothing was rounded. A stored constant is exact, so only what is computed from it has a magnitude.
UOp ConstantFolder::magnitude_for(UOp node) const {
  if (!is_float(node.dtype()) || node.sources().empty()) return {};
  const auto computed = [&](size_t position) {
    const auto found = magnitudes_.find(node[position]);
    return found == magnitudes_.end() || node[position].is_const() ? UOp() : found->second;
  };
  const auto size_of = [&](size_t position) {
    return computed(position) ? computed(position) : unary(Op::Abs, node[position]);
  };
  if (is_movement(node)) return computed(0) ? node.with_sources(UOps{computed(0)}) : UOp();
  UOp own = unary(Op::Abs, node);
  switch (node.op()) {
    case Op::Add:
    case Op::Sub:
      for (size_t position = 0; position < 2; ++position)
        own = computed(position) ? binary(Op::Max, own, computed(position)) : own;
      return own;
    case Op::Mul: return size_of(0) * size_of(1);
    case Op::Div: return size_of(0) / unary(Op::Abs, node[1]);
    case Op::Neg: return computed(0);
    case Op::Reduce:
      return node.arg_as<ReduceArg>().kind == ReduceKind::Sum ? node.with_sources(UOps{size_of(0)}) : own;
    default: return own;
  }
}

const Array* ConstantFolder::magnitudes_of(UOp constant) {
  const auto found = magnitudes_.find(constant);
  if (constant.op() != Op::Data || found == magnitudes_.end()) return nullptr;
  if (!evaluated_.contains(constant)) evaluated_.emplace(constant, evaluate_tensor(found->second));
  return &evaluated_.at(constant);
}

UOp ConstantFolder::canonical(Graph& graph, const Array& array, UOp magnitude) {
  if (array.size() == 0) return broadcast_to(graph.constant(array.dtype(), 0), array.shape());
  Array distinct = array;
  for (size_t axis = 0; axis < array.shape().size(); ++axis) {
    if (array.shape()[axis] > 1 && repeats_along(distinct, axis)) distinct = first_slice(distinct, axis);
  }
  if (distinct.size() == 1) return broadcast_to(graph.constant(distinct.at(0)), array.shape());
  Shape squeezed = distinct.shape();
  std::erase(squeezed, 1);
  UOp elements = as_progression(graph, distinct);
  const size_t known = known_.size();
  if (!elements) elements = as_view(graph, distinct.reshaped(squeezed));
  if (magnitude && known_.size() != known) {
    const ShrinkArg first_slices{Ints(array.shape().size()), distinct.shape()};
    magnitudes_.emplace(elements, reshape(graph.make(Op::Shrink, {magnitude}, first_slices), squeezed));
  }
  return expand(reshape(elements, distinct.shape()), array.shape());
}

UOp ConstantFolder::as_view(Graph& graph, const Array& array) {
  const size_t hash = unordered_hash(array);
  for (auto [entry, end] = known_.equal_range(hash); entry != end; ++entry) {
    if (const UOp view = permutation_of(entry->second, array)) return view;
  }
  return known_.emplace(hash, graph.make(Op::Data, {}, array))->second;
}

}  // namespace tenet::equiv
