#include <algorithm>
#include <map>

#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "ir/eval/arithmetic.h"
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
Position checked_position(UOp value, const Size& size) {
  const Wide last = std::clamp<Wide>(size.greatest() - 1, 0, max_value(value.dtype()));
  const UOp clamped =
      binary(Op::Min, binary(Op::Max, value, constant_like(value, 0)), constant_like(value, last));
  const UOp index = cast(clamped, DType::Index);
  const UOp below_bound = binary(Op::Eq, clamped, value);
  return {index, size.is_fixed() ? below_bound : below_bound & live_gate(value.graph(), {&index, 1}, {size})};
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
    const bool updates = tensor.op() == Op::Scatter || tensor.op() == Op::Put;
    nests_.push_back(defining_nest(buffer, indices, value_of(updates ? tensor[0] : tensor, indices)));
    if (tensor.op() == Op::Scatter) add_scatter(tensor, buffer);
    if (tensor.op() == Op::Put) add_put(tensor, buffer);
    buffers_.emplace(tensor, buffer);
    values_ = {};
    reduced_indices_.clear();
  }

  Nests finish(UOp sink) {
    Nests program{.nests = std::move(nests_), .names = sink.arg_as<Names>()};
    for (size_t i = 0; i < sink.sources().size(); ++i)
      program.results.push_back(is_unchanged_state(sink, i) ? sink[i] : buffers_.at(sink[i]));
    return program;
  }

  const NodeMap& buffers() const { return buffers_; }

 private:
  /// Stores the values of a Scatter or Put, each from `indices` to `place`, where `gate` holds.
  void add_update(UOp update, const UOps& indices, UOp place, UOp gate) {
    Graph& graph = update.graph();
    if (update[1].is_symbolic()) gate = gate & live_gate(graph, indices, update[1].sizes());
    nests_.push_back(
        loop(graph.make(Op::Store, {place, value_of(update[2], indices), gate}), ranges_among(indices)));
  }

  void add_scatter(UOp scatter, UOp buffer) {
    const int64_t axis = scatter.arg_as<int64_t>();
    UOps indices = ids_.indices(scatter[1].shape());
    indices[axis] = ids_.range(scatter[1].shape()[axis], Role::Ordered);
    const Position position = checked_position(value_of(scatter[1], indices), scatter.sizes()[axis]);
    UOps place = indices;
    place[axis] = position.index;
    add_update(scatter, indices, element(buffer, place), position.in_range);
  }

  void add_put(UOp put, UOp buffer) {
    UOps indices;
    if (counter_behind(put)) {
      indices = ids_.indices(put[1].shape());
      return add_update(put, indices, element(buffer, put_indices(put, indices, context_)),
                        put.graph().boolean(true));
    }
    for (const int64_t size : put[1].shape()) indices.push_back(ids_.range(size, Role::Ordered));
    const Position position = checked_position(value_of(put[1], indices), product_of(put.sizes()));
    add_update(put, indices, element(buffer, indices_at(position.index, put.sizes())), position.in_range);
  }

  UOp value_of(UOp tensor, const UOps& indices) {
    return values_.resolve(tensor, indices, std::bind_front(&NestBuilder::try_compute, this));
  }

  /// Null if an element that it needs is not yet built.
  UOp try_compute(UOp tensor, const UOps& indices) {
    if (const auto found = buffers_.find(tensor); found != buffers_.end()) {
      return load(element(found->second, indices));
    }
    if (has_flag(tensor.op(), Elementwise)) return try_elementwise(tensor, indices);
    switch (tensor.op()) {
      case Op::Const: return tensor;
      case Op::Param:
      case Op::Data: return load(element(tensor, indices));
      case Op::Var: {
        VarArg size = tensor.arg_as<VarArg>();
        size.dtype = DType::Index;
        return cast(tensor.graph().make(Op::Var, {}, size), tensor.dtype());
      }
      case Op::Iota: return iota_element(tensor, indices[0]);
      case Op::Pad: return try_pad(tensor, indices);
      case Op::Gather: return try_gather(tensor, indices);
      case Op::Reduce: return try_reduce(tensor, indices);
      default: return values_.known(tensor[0], source_indices(tensor, indices, context_));
    }
  }

  UOp try_elementwise(UOp tensor, const UOps& indices) {
    UOps operands;
    for (const UOp source : tensor.sources())
      operands.push_back(values_.known(source, operand_indices(source, indices)));
    return std::ranges::count(operands, UOp()) > 0 ? UOp() : tensor.with_sources(operands);
  }

  UOp try_pad(UOp pad, const UOps& indices) {
    const UOps inner = source_indices(pad, indices, context_);
    const UOp value = values_.known(pad[0], inner);
    if (!value) return {};
    UOp inside = inside_shape(pad.graph(), inner, pad[0].shape());
    if (pad[0].is_symbolic()) inside = inside & live_gate(pad.graph(), inner, pad[0].sizes());
    return where(inside, value, constant_like(pad, 0));
  }

  UOp try_gather(UOp gather, UOps indices) {
    const int64_t axis = gather.arg_as<int64_t>();
    const UOp held = values_.known(gather[1], indices);
    if (!held) return {};
    const Size size = gather[0].sizes()[axis];
    // Of positions that come from a buffer, this nest alone does not show that they are live.
    const bool is_live = is_window(gather) && find_all(held, Op::Load).empty();
    const Position position = checked_position(held, is_live ? size.greatest() : size);
    indices[axis] = position.index;
    const UOp value = values_.known(gather[0], indices);
    return value ? where(position.in_range, value, constant_like(gather, 0)) : UOp();
  }

  UOp try_reduce(UOp reduce, const UOps& indices) {
    const auto [entry, is_new] = reduced_indices_.try_emplace({reduce, indices});
    if (is_new) entry->second = ids_.indices(reduced_shape(reduce));
    const UOp value = values_.known(reduce[0], reduce_source_indices(reduce, indices, entry->second));
    if (!value) return {};
    const ReduceKind kind = reduce.arg_as<ReduceArg>().kind;
    const DType type = total_type(reduce);
    const UOp initial = reduce.graph().constant(identity(kind, type));
    UOp term = cast(value, type);
    if (const Sizes sizes = reduced_sizes(reduce); !all_fixed(sizes)) {
      Graph& graph = reduce.graph();
      term = where(live_gate(graph, entry->second, sizes), term,
                   graph.constant(neutral_element(combiner(kind), type).value()));
    }
    return cast(fold(kind, initial, {&term, 1}, ranges_among(entry->second)), reduce.dtype());
  }

  FreshIds& ids_;
  PassContext& context_;
  NodeMap buffers_;
  UOps nests_;
  ElementValues values_;
  std::map<NodeElement, UOps> reduced_indices_;
};

}  // namespace

void apply_ranges(Schedule& schedule, PassContext& context) {
  NestBuilder builder(schedule.ids, context);
  for (const UOp tensor : toposort(schedule.tensors.sources())) {
    if (schedule.buffered.contains(tensor)) builder.add_buffer(tensor);
  }
  Nests& program = schedule.program.emplace(builder.finish(schedule.tensors));
  context.notify(&Observer::ranges_applied, schedule.tensors, builder.buffers(), program);
  for (UOp& nest : program.nests) nest = context.simplify(nest);
  follow(schedule, builder.buffers());
}

}  // namespace tenet
