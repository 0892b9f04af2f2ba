#include <algorithm>
#include <map>

#include "ir/arithmetic.h"
#include "ir/build.h"
#include "ir/traverse.h"
#include "passes/observer.h"
#include "passes/schedule/index_maps.h"
#include "passes/schedule/passes.h"

namespace tenet {
namespace {

/// A position that a tensor holds, made safe to compute addresses with.
struct Position {
  UOp index;
  UOp in_range;
};

/// Clamps in the position's own type, so that the index has small bounds whatever the data.
Position checked_position(UOp value, int64_t size) {
  const Wide last = std::clamp<Wide>(size - 1, 0, max_value(value.dtype()));
  const UOp clamped =
      binary(Op::Min, binary(Op::Max, value, constant_like(value, 0)), constant_like(value, last));
  return {cast(clamped, DType::Index), binary(Op::Eq, clamped, value)};
}

/// A float is converted from 32 bits where it can be, which is cheaper and is the form that the tables know.
UOp iota_element(UOp iota, UOp index) {
  const bool narrows = is_float(iota.dtype()) && index.facts().fits(DType::I32);
  return cast(narrows ? cast(index, DType::I32) : index, iota.dtype());
}

class NestBuilder {
 public:
  NestBuilder(FreshIds& ids, PassContext& context) : ids_(ids), context_(context) {}

  /// Adds the nests that compute `tensor`, whose later users then load it.
  void add_buffer(UOp tensor) {
    const UOp buffer = ids_.buffer(Space::Global, type_of(tensor));
    const UOps indices = ids_.indices(tensor.shape());
    const bool scatters = tensor.op() == Op::Scatter;
    add_nest(store(element(buffer, indices), value_of(scatters ? tensor[0] : tensor, indices)), indices);
    if (scatters) add_updates(tensor, buffer);
    buffers_.emplace(tensor, buffer);
    values_.clear();
    reduced_indices_.clear();
  }

  Nests finish(UOp sink) {
    Nests program{.nests = std::move(nests_), .names = sink.arg_as<Names>()};
    for (const UOp result : sink.sources()) program.results.push_back(buffers_.at(result));
    context_.notify(&Observer::ranges_applied, sink, buffers_, program);
    for (UOp& nest : program.nests) nest = context_.simplify(nest);
    return program;
  }

 private:
  /// One element of a tensor.
  using Element = std::pair<UOp, UOps>;

  void add_nest(UOp effect, const UOps& indices) { nests_.push_back(loop(effect, ranges_among(indices))); }

  void add_updates(UOp scatter, UOp buffer) {
    const int64_t axis = scatter.arg_as<int64_t>();
    UOps indices = ids_.indices(scatter[1].shape());
    indices[axis] = ids_.range(scatter[1].shape()[axis], Role::Ordered);
    const Position position = checked_position(value_of(scatter[1], indices), scatter.shape()[axis]);
    UOps place = indices;
    place[axis] = position.index;
    const UOps sources{element(buffer, place), value_of(scatter[2], indices), position.in_range};
    add_nest(scatter.graph().make(Op::Store, sources), indices);
  }

  /// Retries an element once the elements that it asked for are known, in place of recursing.
  UOp value_of(UOp tensor, const UOps& indices) {
    known(tensor, indices);
    while (!pending_.empty()) {
      const Element next = pending_.back();
      const UOp value = values_.contains(next) ? values_.at(next) : try_compute(next);
      if (!value) continue;
      values_.emplace(next, value);
      pending_.pop_back();
    }
    return known(tensor, indices);
  }

  /// The element's value, or null after queueing it.
  UOp known(UOp tensor, UOps indices) {
    Element wanted{tensor, std::move(indices)};
    if (const auto found = values_.find(wanted); found != values_.end()) return found->second;
    pending_.push_back(std::move(wanted));
    return {};
  }

  UOp try_compute(const Element& wanted) {
    const auto& [tensor, indices] = wanted;
    if (const auto found = buffers_.find(tensor); found != buffers_.end()) {
      return load(element(found->second, indices));
    }
    if (has_flag(tensor.op(), Elementwise)) return try_elementwise(tensor, indices);
    switch (tensor.op()) {
      case Op::Const: return tensor;
      case Op::Param:
      case Op::Data: return load(element(tensor, indices));
      case Op::Iota: return iota_element(tensor, indices[0]);
      case Op::Pad: return try_pad(tensor, indices);
      case Op::Gather: return try_gather(tensor, indices);
      case Op::Reduce: return try_reduce(wanted);
      default: return known(tensor[0], source_indices(tensor, indices, context_));
    }
  }

  UOp try_elementwise(UOp tensor, const UOps& indices) {
    UOps operands;
    for (const UOp source : tensor.sources())
      operands.push_back(known(source, operand_indices(source, indices)));
    return std::ranges::count(operands, UOp()) > 0 ? UOp() : tensor.with_sources(operands);
  }

  UOp try_pad(UOp pad, const UOps& indices) {
    const UOps inner = source_indices(pad, indices, context_);
    const UOp value = known(pad[0], inner);
    if (!value) return {};
    UOp inside = pad.graph().boolean(true);
    for (size_t axis = 0; axis < inner.size(); ++axis)
      inside = inside & within(inner[axis], pad[0].shape()[axis]);
    return where(inside, value, constant_like(pad, 0));
  }

  UOp try_gather(UOp gather, UOps indices) {
    const int64_t axis = gather.arg_as<int64_t>();
    const int64_t size = gather[0].shape()[axis];
    if (size == 0) return constant_like(gather, 0);
    const UOp held = known(gather[1], indices);
    if (!held) return {};
    const Position position = checked_position(held, size);
    indices[axis] = position.index;
    const UOp value = known(gather[0], indices);
    return value ? where(position.in_range, value, constant_like(gather, 0)) : UOp();
  }

  UOp try_reduce(const Element& wanted) {
    const auto& [reduce, indices] = wanted;
    const auto [entry, is_new] = reduced_indices_.try_emplace(wanted);
    if (is_new) entry->second = ids_.indices(reduced_shape(reduce));
    const UOp value = known(reduce[0], reduce_source_indices(reduce, indices, entry->second));
    if (!value) return {};
    const ReduceKind kind = reduce.arg_as<ReduceArg>().kind;
    const DType type = kind == ReduceKind::Sum && is_half(reduce.dtype()) ? DType::F32 : reduce.dtype();
    const UOp initial = reduce.graph().constant(identity(kind, type));
    return cast(fold(kind, initial, UOps{cast(value, type)}, ranges_among(entry->second)), reduce.dtype());
  }

  FreshIds& ids_;
  PassContext& context_;
  NodeMap buffers_;
  UOps nests_;
  std::map<Element, UOp> values_;
  std::map<Element, UOps> reduced_indices_;
  std::vector<Element> pending_;
};

}  // namespace

Nests apply_ranges(UOp sink, const NodeSet& buffered, FreshIds& ids, PassContext& context) {
  NestBuilder builder(ids, context);
  for (const UOp tensor : toposort(sink.sources())) {
    if (buffered.contains(tensor)) builder.add_buffer(tensor);
  }
  return builder.finish(sink);
}

}  // namespace tenet
