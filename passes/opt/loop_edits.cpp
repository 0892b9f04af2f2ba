#include "passes/opt/loop_edits.h"

#include <algorithm>

#include "ir/core/build.h"
#include "ir/core/traverse.h"
#include "ir/eval/arithmetic.h"
#include "passes/kernel.h"

namespace tenet {
namespace {

UOp resized(UOp range, int64_t extent) {
  return range.graph().make(Op::Range, {}, RangeArg{range_id(range), extent, range.role()});
}

UOps replacing(std::span<const UOp> ranges, UOp range, const UOps& replacements) {
  const size_t position = std::ranges::find(ranges, range) - ranges.begin();
  return concatenated(concatenated(ranges.first(position), replacements), ranges.subspan(position + 1));
}

/// The binder over other ranges, with the old ones given in terms of the new.
UOp rebound(UOp binder, const NodeMap& old_values, const UOps& ranges) {
  UOps operands;
  for (const UOp operand : binder.operands()) operands.push_back(substitute(operand, old_values));
  return binder.with_sources(concatenated(operands, ranges));
}

/// The binder, doing nothing on the trips where `gate` is false.
UOp gated(UOp binder, UOp gate) {
  Graph& graph = binder.graph();
  UOps sources(binder.sources().begin(), binder.sources().end());
  if (binder.op() == Op::Fold) {
    sources[1] = where(gate, sources[1], neutral_of(binder));
    if (binder.arg_as<ReduceKind>() == ReduceKind::Dot)
      sources[2] = where(gate, sources[2], constant_like(binder, 0));
    return binder.with_sources(sources);
  }
  const auto gate_store = [&](UOp node, std::span<const UOp> parts) {
    return node.op() == Op::Store ? graph.make(Op::Store, {parts[0], parts[1], parts[2] & gate})
                                  : node.with_sources(parts);
  };
  return transform(binder, gate_store, [](UOp node) { return node.dtype() == DType::Void; });
}

UOp peeled(UOp binder, UOp range) {
  Graph& graph = binder.graph();
  // Parallel loops stay outermost, so there the whole nest is copied.
  const std::span<const UOp> all = binder.bound_ranges();
  const size_t shared = range.role() == Role::Parallel ? 0 : std::ranges::find(all, range) - all.begin();
  const std::span<const UOp> own = all.subspan(shared);

  const UOp shorter = resized(range, range.extent() - 1);
  const UOp head = rebound(binder, {{range, shorter}}, replacing(own, range, {shorter}));
  const UOp tail = rebound(binder, {{range, graph.index(range.extent() - 1)}}, replacing(own, range, {}));
  if (binder.op() == Op::Fold) return tail.with_sources(concatenated(UOps{head}, tail.sources().subspan(1)));
  const UOp both = graph.make(Op::Group, {head, tail});
  return range.role() == Role::Parallel ? both : loop(both, all.first(shared));
}

}  // namespace

UOp edit_binders(UOp kernel, UOp range, const std::function<UOp(UOp binder)>& edit) {
  const auto closes = [&](UOp node) { return std::ranges::count(node.bound_ranges(), range) > 0; };
  return lower_each(kernel, closes, edit);
}

UOp split_loop(UOp kernel, UOp range, int64_t amount) {
  const UOp outer = resized(range, ceil_div(range.extent(), amount));
  const UOp inner = FreshIds(kernel).range(amount, range.role());
  const UOp position = outer * amount + inner;
  return edit_binders(kernel, range, [&](UOp binder) {
    const UOp split =
        rebound(binder, {{range, position}}, replacing(binder.bound_ranges(), range, {outer, inner}));
    return range.extent() % amount == 0 ? split : gated(split, less(position, range.extent()));
  });
}

UOp merge_loops(UOp kernel, UOp outer, UOp inner) {
  const UOp merged = resized(outer, element_count(Shape{outer.extent(), inner.extent()}));
  const NodeMap old_values{{outer, floor_div(merged, inner.extent())},
                           {inner, floor_mod(merged, inner.extent())}};
  return edit_binders(kernel, outer, [&](UOp binder) {
    return rebound(binder, old_values,
                   replacing(replacing(binder.bound_ranges(), inner, {}), outer, {merged}));
  });
}

UOp reorder_loops(UOp kernel, const UOps& order) {
  return edit_binders(kernel, order[0], [&](UOp binder) { return rebound(binder, {}, order); });
}

UOp peel_loop(UOp kernel, UOp range) {
  const UOp edited = edit_binders(kernel, range, [&](UOp binder) { return peeled(binder, range); });
  UOps nests;
  for (const UOp nest : edited.sources()) {
    nests = concatenated(nests, nest.op() == Op::Group ? nest.sources() : std::span(&nest, 1));
  }
  return edited.with_sources(nests);
}

UOp factor_loop(UOp kernel, UOp range) {
  return edit_binders(kernel, range, [&](UOp whole) {
    const UOp part = fold(whole.arg_as<ReduceKind>(), neutral_of(whole), whole.operands().subspan(1),
                          replacing(whole.bound_ranges(), range, {}));
    return fold(merging_kind(whole), whole[0], UOps{part}, UOps{range});
  });
}

UOp assign_role(UOp kernel, UOp range, Role role) {
  const UOp assigned = kernel.graph().make(Op::Range, {}, RangeArg{range_id(range), range.extent(), role});
  return transform(kernel, [&](UOp node, std::span<const UOp> sources) {
    return node == range ? assigned : node.with_sources(sources);
  });
}

UOp stage_value(UOp kernel, UOp value, const UOps& ranges) {
  FreshIds ids(kernel);
  NodeMap own;
  UOps indices;
  for (const UOp range : ranges) {
    const bool in_registers = range.role() == Role::Vector || range.role() == Role::Unrolled;
    indices.push_back(own[range] = ids.range(range.extent(), in_registers ? range.role() : Role::Serial));
  }
  const UOp buffer = ids.buffer(Space::Local, {value.dtype(), extents_of(ranges)});
  const UOp fill = loop(store(element(buffer, indices), substitute(value, own)), indices);
  return substitute(kernel, {{value, load(element(kernel.graph().make(Op::Stage, {buffer, fill}), ranges))}});
}

UOp widen_stage(UOp kernel, UOp stage, const UOps& ranges) {
  FreshIds ids(kernel);
  NodeMap own;
  UOps outer;
  for (const UOp range : ranges) outer.push_back(own[range] = ids.range(range.extent()));
  // Nests that share a counter are edited together, so they must have the same loops.
  const UOp fill = stage[1];
  const UOps nests = find_all(kernel, Op::End);
  UOps loops = outer;
  for (const UOp range : fill.bound_ranges()) {
    const auto shares = [&](UOp nest) {
      return nest != fill && std::ranges::count(nest.bound_ranges(), range) != 0;
    };
    if (std::ranges::any_of(nests, shares)) own[range] = ids.range(range.extent(), range.role());
    loops.push_back(own.contains(range) ? own.at(range) : range);
  }
  Sizes sizes = sizes_of(extents_of(ranges));
  std::ranges::copy(stage.sizes(), std::back_inserter(sizes));
  const UOp buffer = ids.buffer(Space::Local, TensorType::of_sizes(stage.dtype(), sizes));

  const auto store_wider = [&](UOp node, std::span<const UOp> sources) {
    if (node.op() != Op::Store) return node.with_sources(sources);
    const UOp place = element(buffer, concatenated(outer, node[0].sources().subspan(1)));
    return node.with_sources(UOps{place, node[1], node[2]});
  };
  const UOp body = substitute(fill.op() == Op::End ? fill[0] : fill, own);
  const UOp all =
      loop(transform(body, store_wider, [](UOp node) { return node.dtype() == DType::Void; }), loops);
  const UOp wider = kernel.graph().make(Op::Stage, {buffer, all});
  return transform(kernel, [&](UOp node, std::span<const UOp> sources) {
    const bool reads = node.op() == Op::Index && node[0] == stage;
    return reads ? element(wider, concatenated(ranges, sources.subspan(1))) : node.with_sources(sources);
  });
}

}  // namespace tenet
