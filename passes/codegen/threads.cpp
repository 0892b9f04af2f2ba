#include "passes/codegen/threads.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "ir/core/build.h"
#include "ir/eval/arithmetic.h"
#include "passes/kernel.h"

namespace tenet {
namespace {

bool has_threads(UOp binder) { return std::ranges::any_of(binder.bound_ranges(), is_thread, &UOp::role); }

UOp within_row(UOp place, UOp stage) { return within(place.sources().back(), stage.shape().back()); }

/// The loops around a Fold that a stage of its totals spans, in the order of each nest, so that a lane keeps
/// its place. Copies that each have loops of their own would each fill the whole stage, and so get one
/// apiece.
UOps spanned_loops(UOp part, const UOps& binders) {
  UOps used;
  UOps apart;
  for (const UOp binder : binders) {
    const UOps own = nodes_where(binder.bound_ranges(), [&](UOp range) {
      return part.depends_on(range) && std::ranges::count(used, range) == 0;
    });
    used = concatenated(used, own);
    if (has_role(own, Role::Serial))
      apart = concatenated(apart, with_role(binder.free_ranges(), Role::Unrolled));
  }
  std::erase_if(used, [&](UOp range) { return std::ranges::count(apart, range) > 0; });
  return used;
}

UOp staged_by_warp(UOp whole, const UOps& binders, FreshIds& ids) {
  const UOps warps = with_role(whole.bound_ranges(), Role::Warp);
  const UOp part = fold(whole.arg_as<ReduceKind>(), neutral_of(whole), whole.operands().subspan(1),
                        without_role(whole.bound_ranges(), Role::Warp));
  UOps axes = warps;
  const UOps used = spanned_loops(part, binders);
  for (const Role role : {Role::Unrolled, Role::Lane, Role::Vector})
    axes = concatenated(axes, with_role(used, role));
  NodeMap own;
  UOps written;
  for (const UOp range : axes) written.push_back(own[range] = ids.range(range.extent(), range.role()));
  const UOp buffer = ids.buffer(Space::Local, {whole.dtype(), extents_of(axes)});
  const UOp fill = loop(store(element(buffer, written), substitute(part, own)), written);

  for (size_t i = 0; i < warps.size(); ++i) axes[i] = ids.range(warps[i].extent());
  const UOp total = load(element(whole.graph().make(Op::Stage, {buffer, fill}), axes));
  return fold(merging_kind(whole), whole[0], UOps{total}, std::span(axes).first(warps.size()));
}

}  // namespace

bool is_shared(UOp stage) {
  return std::ranges::any_of(toposort(stage[1], [](UOp node) { return node.dtype() == DType::Void; }),
                             has_threads);
}

int64_t padded_size(UOp stage) {
  return round_up(byte_count(stage), kSharedAlignment) / byte_size(stage.dtype());
}

int64_t slots_of(UOp stage) { return stage.arg() == Arg() ? 1 : stage.arg_as<Ints>()[0]; }
int64_t padding_of(UOp stage) { return stage.arg() == Arg() ? 0 : stage.arg_as<Ints>()[1]; }

UOp with_layout(UOp stage, int64_t slots, int64_t padding) {
  return stage.graph().make(Op::Stage, stage.sources(), Ints{slots, padding});
}

bool can_fill_early(UOp stage, UOp range) {
  const UOps moved = toposort(stage[1], [&](UOp node) { return node.depends_on(range); });
  const auto binds = [](UOp node) { return node.op() == Op::Stage || node.op() == Op::Fold; };
  return !moved.empty() && std::ranges::none_of(moved, binds);
}

UOp stage_partial_folds(UOp kernel) {
  const auto selects = [](UOp node) {
    return node.op() == Op::Fold && has_role(node.bound_ranges(), Role::Warp);
  };
  if (std::ranges::none_of(toposort(kernel), selects)) return kernel;
  FreshIds ids(kernel);
  const UOps binders = nodes_where(toposort(kernel), [](UOp node) { return !node.bound_ranges().empty(); });
  return lower_each(kernel, selects, [&](UOp whole) { return staged_by_warp(whole, binders, ids); });
}

UOp pad_rows(UOp kernel) {
  const UOps stages =
      nodes_where(find_all(kernel, Op::Stage), [](UOp stage) { return padding_of(stage) > 0; });
  if (stages.empty()) return kernel;
  FreshIds ids(kernel);
  return transform(kernel, [&](UOp node, std::span<const UOp> sources) {
    if (node.op() == Op::Load && node[0][0].op() == Op::Stage && padding_of(node[0][0]) > 0)
      return node.with_sources(UOps{sources[0], sources[1] & within_row(sources[0], node[0][0])});
    if (node.op() != Op::Stage || padding_of(node) == 0) return node.with_sources(sources);
    TensorType wider = type_of(node);
    wider.shape.back() += padding_of(node);
    const UOp buffer = ids.buffer(Space::Local, wider);
    const auto store_there = [&](UOp effect, std::span<const UOp> parts) {
      if (effect.op() != Op::Store) return effect.with_sources(parts);
      const UOp place = element(buffer, parts[0].sources().subspan(1));
      return effect.with_sources(UOps{place, parts[1], parts[2] & within_row(place, node)});
    };
    const UOp fill = transform(sources[1], store_there, [](UOp part) { return part.dtype() == DType::Void; });
    return with_layout(node.with_sources(UOps{buffer, fill}), slots_of(node), 0);
  });
}

Threads::Threads(UOp kernel) {
  for (const UOp node : toposort(kernel)) {
    if (!has_threads(node)) continue;
    shape_ = {kWarpLanes, std::max(shape_.warps, GroupShape().within(node.bound_ranges()).warps)};
  }
  Graph& graph = kernel.graph();
  if (shape_.lanes > 1) numbers_.push_back(graph.make(Op::Thread, {}, RangeArg{0, shape_.lanes, Role::Lane}));
  if (shape_.warps > 1) numbers_.push_back(graph.make(Op::Thread, {}, RangeArg{1, shape_.warps, Role::Warp}));
}

std::vector<std::pair<UOp, UOp>> Threads::counters(std::span<const UOp> ranges) const {
  std::vector<std::pair<UOp, UOp>> values;
  for (const UOp number : numbers_) {
    int64_t stride = 1;
    for (const UOps loops = with_role(ranges, number.role()); const UOp range : std::views::reverse(loops)) {
      UOp digit = stride == 1 ? number : binary(Op::TruncDiv, number, constant_like(number, stride));
      stride *= range.extent();
      if (stride < number.extent())
        digit = binary(Op::TruncMod, digit, constant_like(number, range.extent()));
      values.emplace_back(range, digit);
    }
  }
  return values;
}

UOp Threads::is_among(GroupShape busy) const {
  UOp all;
  for (const UOp number : numbers_) {
    const int64_t count = number.role() == Role::Lane ? busy.lanes : busy.warps;
    if (count < number.extent()) all = all ? all & less(number, count) : less(number, count);
  }
  return all;
}

int64_t Threads::copies_of(UOp stage) const {
  return has_role(stage.free_ranges(), Role::Warp) ? shape_.warps : 1;
}

UOp Threads::combine_lanes(UOp fold, UOp initial, UOp total) const {
  const Op op = combiner(fold.arg_as<ReduceKind>());
  int64_t lanes = GroupShape().within(fold.bound_ranges()).lanes;
  // A power of two is repeated whole across the warp, and each repeat combines by itself.
  if (!std::has_single_bit(static_cast<uint64_t>(lanes))) {
    total = where(less(numbers_[0], lanes), total, neutral_of(fold));
    lanes = kWarpLanes;
  }
  for (int64_t distance = lanes / 2; distance > 0; distance /= 2)
    total = binary(op, total, total.graph().make(Op::Shuffle, {total}, distance));
  return initial == neutral_of(fold) ? total : binary(op, initial, total);
}

Footprint footprint_of(UOp kernel) {
  const Threads threads(kernel);
  Footprint footprint;
  for (const UOp stage : find_all(pad_rows(stage_partial_folds(kernel)), Op::Stage)) {
    const double bytes = static_cast<double>(padded_size(stage) * byte_size(stage.dtype())) *
                         trip_count(with_role(stage.free_ranges(), Role::Unrolled));
    if (is_shared(stage)) {
      footprint.shared_bytes += bytes * static_cast<double>(threads.copies_of(stage) * slots_of(stage));
    } else if (!stage.free_ranges().empty()) {
      footprint.private_bytes += bytes;
    }
  }
  return footprint;
}

}  // namespace tenet
