#include "verify/validate/tensors/elements.h"

#include <algorithm>

#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "ir/eval/arithmetic.h"

namespace tenet {
namespace {

constexpr size_t kMostElements = 100'000;
constexpr int64_t kMostUpdates = 64;

UOp converted(UOp value, DType type) { return value.dtype() == type ? value : cast(value, type); }

/// The indices of the element at this row-major position.
UOps unflattened(UOp flat, std::span<const Size> sizes) {
  Graph& graph = flat.graph();
  UOps indices;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const UOp quotient = binary(Op::FloorDiv, flat, size_node(graph, product_of(sizes.subspan(axis + 1))));
    indices.push_back(axis == 0 ? quotient : binary(Op::FloorMod, quotient, size_node(graph, sizes[axis])));
  }
  return indices;
}

/// The same value as a Var of any integer type, made of a Var of type `index`.
UOp index_variable(Graph& graph, UOp var) {
  VarArg arg = var.arg_as<VarArg>();
  if (arg.min && arg.max) arg.dtype = DType::Index;
  return converted(graph.make(Op::Var, {}, arg), var.dtype());
}

}  // namespace

UOp Elements::buffer_for(UOp memory) {
  const int64_t id = std::ranges::find(memories_, memory) - memories_.begin();
  if (id == std::ssize(memories_)) memories_.push_back(memory);
  const auto& [dtype, shape, sizes] = type_of(memory);
  return graph_.make(Op::Buffer, {}, BufferArg{Space::Argument, id, dtype, shape, sizes});
}

UOp Elements::copy(UOp nest) {
  int64_t ranges = 0;
  return transform(nest, [&](UOp node, std::span<const UOp> sources) {
    if (is_buffer(node)) return buffer_for(node);
    if (node.op() == Op::Range) return graph_.make(Op::Range, {}, RangeArg{ranges++, node.extent()});
    return node.op() == Op::Var ? index_variable(graph_, node) : graph_.make(node.op(), sources, node.arg());
  });
}

UOps Elements::any_indices(const Shape& shape) {
  UOps indices;
  for (const int64_t size : shape)
    indices.push_back(size == 1 ? graph_.index(0)
                                : graph_.make(Op::Range, {}, RangeArg{next_range_++, size}));
  return indices;
}

UOp Elements::is_live(const UOps& indices, const Sizes& sizes) const {
  UOp live;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis].is_fixed()) continue;
    const UOp below = binary(Op::Lt, indices[axis], size_node(graph_, sizes[axis]));
    live = live ? live & below : below;
  }
  return live ? live : graph_.boolean(true);
}

UOp Elements::is_within(UOp index, const Size& size) const {
  return binary(Op::Le, graph_.index(0), index) & binary(Op::Lt, index, size_node(graph_, size));
}

UOp Elements::is_within(const UOps& indices, const Sizes& sizes) const {
  UOp inside = graph_.boolean(true);
  for (size_t axis = 0; axis < indices.size(); ++axis)
    inside = inside & is_within(indices[axis], sizes[axis]);
  return inside;
}

UOp Elements::at(UOp tensor, const UOps& indices) {
  wanted_.clear();
  ask(tensor, indices);
  while (!wanted_.empty()) {
    if (known_.size() > kMostElements) fail("an element depends on more than {} others", kMostElements);
    const Element next = wanted_.back();
    if (known_.contains(next)) {
      wanted_.pop_back();
    } else if (const UOp value = try_element(next.first, next.second)) {
      known_.emplace(next, value);
    }
  }
  return ask(tensor, indices);
}

UOp Elements::ask(UOp tensor, UOps indices) {
  Element element{tensor, std::move(indices)};
  if (const auto found = known_.find(element); found != known_.end()) return found->second;
  wanted_.push_back(std::move(element));
  return {};
}

UOp Elements::try_element(UOp tensor, const UOps& indices) {
  const UOp zero = graph_.constant(tensor.dtype(), 0);
  if (element_count(tensor.shape()) == 0) return zero;
  const UOp held = cut_(tensor);
  if (held && held.is_const()) return graph_.constant(held.value());
  if (held || is_buffer(tensor)) return load(element(buffer_for(held ? held : tensor), indices));
  if (has_flag(tensor.op(), Elementwise)) return try_elementwise(tensor, indices);
  if (has_flag(tensor.op(), View)) return ask(tensor[0], source_indices(tensor, indices));
  switch (tensor.op()) {
    case Op::Const: return graph_.constant(tensor.value());
    case Op::Var: return index_variable(graph_, tensor);
    case Op::Iota: {
      // Rounding is an unknown function for each type that is rounded from, so this spells it as kernels do.
      const bool is_short = is_float(tensor.dtype()) && tensor.shape()[0] - 1 <= INT32_MAX;
      return cast(is_short ? cast(indices[0], DType::I32) : indices[0], tensor.dtype());
    }
    case Op::Pad: {
      const UOps inner = source_indices(tensor, indices);
      const UOp inside = is_within(inner, tensor[0].sizes());
      const UOp value = ask(tensor[0], inner);
      return value ? where(inside, value, zero) : UOp();
    }
    case Op::Gather: {
      const int64_t axis = tensor.arg_as<int64_t>();
      const UOp position = ask(tensor[1], indices);
      if (!position) return {};
      UOps picked = indices;
      picked[axis] = cast(position, DType::Index);
      const UOp value = ask(tensor[0], picked);
      return value ? where(is_within(picked[axis], tensor[0].sizes()[axis]), value, zero) : UOp();
    }
    case Op::Reduce: return try_reduce(tensor, indices);
    case Op::Scatter:
    case Op::Put: return try_updated(tensor, indices);
    default: fail("the elements of a `{}` have no definition", tensor.op());
  }
}

UOp Elements::try_elementwise(UOp tensor, const UOps& indices) {
  UOps operands;
  for (const UOp source : tensor.sources())
    operands.push_back(ask(source, source.shape().empty() ? UOps() : indices));
  return std::ranges::count(operands, UOp()) != 0 ? UOp() : graph_.make(tensor.op(), operands, tensor.arg());
}

UOp Elements::try_reduce(UOp tensor, const UOps& indices) {
  const auto& [kind, axes] = tensor.arg_as<ReduceArg>();
  if (element_count(tensor[0].shape()) == 0) return graph_.constant(identity(kind, tensor.dtype()));
  const Sizes all_sizes = tensor[0].sizes();
  Sizes sizes;
  for (const int64_t axis : axes) sizes.push_back(all_sizes[axis]);
  const auto [entry, is_new] = counters_.try_emplace({tensor, indices});
  if (is_new) entry->second = any_indices(bounds_of(sizes));
  UOps counters = entry->second;

  UOps inner = indices;
  for (size_t number = 0; number < axes.size(); ++number)
    inner.insert(inner.begin() + axes[number], counters[number]);
  UOp term = ask(tensor[0], inner);
  if (!term) return {};
  const DType type = kind == ReduceKind::Sum && is_half(tensor.dtype()) ? DType::F32 : tensor.dtype();
  term = converted(term, type);
  if (!all_fixed(sizes))
    term = where(is_live(counters, sizes), term, graph_.constant(*neutral_element(combiner(kind), type)));
  std::erase(counters, graph_.index(0));
  return converted(fold(kind, graph_.constant(identity(kind, type)), UOps{term}, counters), tensor.dtype());
}

Elements::Update Elements::update(UOp tensor, const UOps& indices) {
  const UOp position = at(tensor[1], indices);
  return update_to(tensor, indices, position, at(tensor[2], indices));
}

Elements::Update Elements::update_to(UOp tensor, const UOps& indices, UOp position, UOp value) const {
  const Sizes sizes = tensor.sizes();
  const UOp index = cast(position, DType::Index);
  if (tensor.op() == Op::Put) return {unflattened(index, sizes), is_within(index, product_of(sizes)), value};
  const int64_t axis = tensor.arg_as<int64_t>();
  UOps place = indices;
  place[axis] = index;
  return {place, is_within(index, sizes[axis]), value};
}

/// Each update that could reach the element is written out, in order.
UOp Elements::try_updated(UOp tensor, const UOps& indices) {
  const Shape& shape = tensor[1].shape();
  const bool scatters = tensor.op() == Op::Scatter;
  const int64_t count = scatters ? shape[tensor.arg_as<int64_t>()] : element_count(shape);
  if (count > kMostUpdates) fail("a `{}` of {} updates is too long to write out", tensor.op(), count);
  const Ints strides = row_major_strides(shape);
  UOp result = ask(tensor[0], indices);
  for (int64_t number = 0; number < count; ++number) {
    UOps from = scatters ? indices : UOps();
    if (scatters) from[tensor.arg_as<int64_t>()] = graph_.index(number);
    for (size_t axis = from.size(); axis < shape.size(); ++axis)
      from.push_back(graph_.index(number / strides[axis] % shape[axis]));
    const UOp position = ask(tensor[1], from);
    const UOp value = ask(tensor[2], from);
    if (!result || !position || !value) {
      result = {};
      continue;
    }
    const Update update = update_to(tensor, from, position, value);
    UOp hits = is_live(from, tensor[1].sizes()) & update.lands;
    for (size_t axis = 0; axis < indices.size(); ++axis)
      hits = hits & binary(Op::Eq, update.place[axis], indices[axis]);
    result = where(hits, value, result);
  }
  return result;
}

UOps Elements::source_indices(UOp tensor, const UOps& indices) const {
  const Op op = tensor.op();
  const Sizes sizes = tensor[0].sizes();
  UOps inner = op == Op::Reshape ? reshaped(indices, tensor.sizes(), sizes) : indices;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (op == Op::Permute) inner[tensor.arg_as<Ints>()[axis]] = indices[axis];
    if (op == Op::Expand && sizes[axis] == 1) inner[axis] = graph_.index(0);
    if (op == Op::Pad) inner[axis] = indices[axis] - size_node(graph_, size_lists(tensor)[0][axis]);
    if (op == Op::Shrink) inner[axis] = indices[axis] + size_node(graph_, size_lists(tensor)[0][axis]);
    if (op == Op::Flip && tensor.arg_as<Ints>()[axis] != 0)
      inner[axis] = size_node(graph_, sizes[axis] - 1) - indices[axis];
  }
  // Otherwise a chain of reshapes would nest its divisions.
  for (UOp& index : inner) index = comparer_.simplified(index);
  return inner;
}

/// Where the leading axes of both shapes have as many elements, a row-major position splits in the same way
/// in both, so the axes before that point and those after it are converted apart.
UOps Elements::reshaped(const UOps& indices, const Sizes& from, const Sizes& to) const {
  UOps result;
  size_t used = 0;
  for (size_t end = 1; end <= to.size(); ++end) {
    const Size count = product_of(std::span(to).first(end));
    size_t match = end == to.size() ? from.size() : used;
    while (match <= from.size() && product_of(std::span(from).first(match)) != count) ++match;
    if (match > from.size()) continue;
    UOp flat = graph_.index(0);
    for (; used < match; ++used) flat = flat * size_node(graph_, from[used]) + indices[used];
    std::ranges::copy(unflattened(flat, std::span(to).first(end).subspan(result.size())),
                      std::back_inserter(result));
  }
  return result;
}

}  // namespace tenet
