// Operators that read and write at positions which a tensor holds.

#include "ir/ops/indexing.h"
#include "front/onnx/operator.h"
#include "front/ops/sorting.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

UOp along(const Call& call) { return call.positions(1, size_of(call[0], call.integer("axis", 0))); }

/// The mean of each element and the updates that it gets. That of integers is rounded down.
UOp scatter_mean(UOp x, UOp positions, UOp updates, int64_t axis) {
  if (x.dtype() == DType::Bool || x.dtype() != updates.dtype())
    fail("cannot take the mean of {} and {}", x.dtype(), updates.dtype());
  const auto total = [&](UOp own, UOp others) {
    return scatter_merging(Op::Add, own, positions, others, axis);
  };
  const auto ones = [](UOp like) {
    return full(like.graph(), like.sizes(), Scalar::from_int(DType::I64, 1));
  };
  const DType type = is_float(x.dtype())       ? widen(x).dtype()
                     : x.dtype() == DType::U64 ? DType::U64
                                               : DType::I64;
  const UOp counts = astype(total(ones(x), ones(updates)), type);
  if (is_float(type)) return astype(total(widen(x), widen(updates)) / counts, x.dtype());
  // Quotients and remainders are summed apart, since the sum itself may not fit.
  const UOp divisors = gather(counts, broadcast_to_sizes(positions, updates.sizes()), axis);
  const auto parts = [&](Op op) {
    return total(binary(op, astype(x, type), counts), binary(op, astype(updates, type), divisors));
  };
  return astype(parts(Op::FloorDiv) + binary(Op::FloorDiv, parts(Op::FloorMod), counts), x.dtype());
}

/// The positions may have size 1 on the other axes.
UOp written(const Call& call, UOp x, UOp positions, UOp updates, int64_t axis) {
  const std::string reduction = call.text("reduction", "none");
  if (reduction == "none") return scatter(x, broadcast_to_sizes(positions, updates.sizes()), updates, axis);
  if (reduction == "mean") return scatter_mean(x, positions, updates, axis);
  const Op of_bools = reduction == "add" || reduction == "max" ? Op::Or : Op::And;
  return scatter_merging(x.dtype() == DType::Bool ? of_bools : *op_named(reduction), x, positions, updates,
                         axis);
}

UOp scatter_elements(const Call& call) {
  if (call[1].sizes() != call[2].sizes())
    fail("positions of shape {} cannot place {}", to_string(call[1].sizes()), type_of(call[2]));
  return written(call, call[0], along(call), call[2], call.integer("axis", 0));
}

/// What GatherND and ScatterND address.
struct Slices {
  UOp data;       ///< [batch, slices, elements of a slice]
  UOp positions;  ///< [batch, tuples, 1]
  Sizes picked;   ///< the shape of all the slices that the tuples name
};

Slices slices_of(const Call& call, int64_t batch_axes) {
  const Sizes data = call[0].sizes();
  Sizes picked = call[1].sizes();
  const int64_t depth = dim(call[1], -1);
  picked.pop_back();
  if (batch_axes < 0 || batch_axes > std::ssize(picked) || batch_axes + depth > std::ssize(data) ||
      !std::equal(data.begin(), data.begin() + batch_axes, picked.begin()) || !is_signed(call[1].dtype())) {
    fail("{} cannot index {}", type_of(call[1]), type_of(call[0]));
  }
  const Size batch = product_of(std::span(data).first(batch_axes));
  const UOp tuples =
      view(astype(call[1], DType::I64), {batch, product_of(std::span(picked).subspan(batch_axes)), depth});
  UOp flat = full(call.graph, {batch, size_of(tuples, 1), 1}, Scalar::from_int(DType::I64, 0));
  for (int64_t i = 0; i < depth; ++i) {
    const Size& size = data[batch_axes + i];
    const UOp column = narrow(tuples, 2, i, 1);
    call.scope.require_within(column, size * -1, size);
    flat = flat * size_as(call.graph, size, DType::I64) + counted_from_front(column, size);
  }
  const auto slice = std::span(data).subspan(batch_axes + depth);
  picked.insert(picked.end(), slice.begin(), slice.end());
  return {view(call[0], {batch, product_of(std::span(data).subspan(batch_axes, depth)), product_of(slice)}),
          flat, picked};
}

Sizes flat_picked(const Slices& slices) {
  return {size_of(slices.data, 0), size_of(slices.positions, 1), size_of(slices.data, 2)};
}

UOp gather_slices(const Call& call) {
  const Slices slices = slices_of(call, call.integer("batch_dims", 0));
  return view(gather(slices.data, broadcast_to_sizes(slices.positions, flat_picked(slices)), 1),
              slices.picked);
}

UOp scatter_slices(const Call& call) {
  const Slices slices = slices_of(call, 0);
  if (call[2].sizes() != slices.picked)
    fail("the updates must have the shape {}, not {}", to_string(slices.picked), to_string(call[2].sizes()));
  return view(written(call, slices.data, slices.positions, view(call[2], flat_picked(slices)), 1),
              call[0].sizes());
}

UOp write_to_cache(const Call& call) {
  const UOp cache = call[0];
  const UOp update = call[1];
  const int64_t axis = resolve_axis(call.integer("axis", -2), rank(cache));
  if (axis == 0 || rank(update) != rank(cache))
    fail("cannot write {} along axis {} of {}", type_of(update), axis, type_of(cache));
  UOp places = places_along(update, axis);
  if (call.optional(2)) places = add(places, along_axis(call[2], 0, rank(cache)));
  if (call.text("mode", "linear") == "circular") places = floor_mod(places, dim(cache, axis));
  call.scope.require_within(places, 0, size_of(cache, axis));
  return written(call, cache, places, update, axis);
}

/// As ONNX defines it, an index out of range selects nothing.
UOp one_hot(const Call& call) {
  const UOp count = astype(view(call[1], {}), DType::I64);
  const Size depth =
      call.scope.leaves_to_run(count) ? call.scope.size_from(count, {}) : call.known.symbolic(count)[0];
  if (depth.least() < 0 || depth.greatest() > kMaxElements || call[2].sizes() != Sizes{2})
    fail("it needs a depth of 0 or more, and two values");
  const int64_t axis = call.integer("axis", -1);
  UOp chosen = unsqueeze(astype(call[0], DType::I64), {axis});
  if (call.opset >= 11) chosen = counted_from_front(chosen, depth);
  return select(equal(chosen, along_axis(iota(call.graph, DType::I64, depth), axis, rank(chosen))),
                pick(call[2], 0, 1), pick(call[2], 0, 0));
}

UOp reverse_sequences(const Call& call) {
  const UOp x = call[0];
  const int64_t time = call.integer("time_axis", 0);
  const UOp lengths = along_axis(call[1], call.integer("batch_axis", 1), rank(x));
  call.scope.require_within(lengths, 0, size_of(x, time) + 1);
  return reverse_prefixes(x, time, lengths);
}

}  // namespace

constexpr OperatorTable kIndexingOperators = {
    {"Gather", 2, "axis", [](const Call& c) { return take(c[0], along(c), c.integer("axis", 0)); }},
    {"GatherElements", 2, "axis", [](const Call& c) { return gather(c[0], along(c), c.integer("axis", 0)); }},
    {"GatherND", 2, "batch_dims", gather_slices},
    {"Scatter", 3, "axis", scatter_elements},
    {"ScatterElements", 3, "axis reduction=none|add|mul|max|min|mean", scatter_elements},
    {"ScatterND", 3, "reduction=none|add|mul|max|min|mean", scatter_slices},
    {"TensorScatter", 3, "axis mode=linear|circular", write_to_cache},
    {"OneHot", 3, "axis", one_hot},
    {"ReverseSequence", 2, "batch_axis time_axis", reverse_sequences},
};

}  // namespace tenet::onnx
