#include "passes/codegen/vectors.h"

#include "ir/core/build.h"
#include "passes/kernel.h"
#include "rules/engine/linear_form.h"

namespace tenet {

UOp across_lanes(UOp root, UOp range, PassContext& context) {
  Graph& graph = root.graph();
  const auto widen = [&](UOp node, std::span<const UOp> sources) {
    if (node == range) return graph.make(Op::Iota, {}, IotaArg{DType::Index, range.extent()});
    if (node.op() != Op::Address || stride_along(node[1], range) != 1) return node.with_sources(sources);
    const UOp first = context.simplify(substitute(node[1], {{range, graph.index(0)}}));
    return graph.make(Op::Address, {sources[0], first}, range.extent());
  };
  return transform(root, widen, [&](UOp node) { return node.depends_on(range); });
}

UOp across_pairs(UOp root, UOp outer, UOp inner, PassContext& context) {
  Graph& graph = root.graph();
  const auto lanes = [&](int64_t count) { return graph.make(Op::Iota, {}, IotaArg{DType::Index, count}); };
  const auto widen = [&](UOp node, std::span<const UOp> sources) {
    if (node == outer) return floor_div(lanes(2 * outer.extent()), 2);
    if (node == inner) return floor_mod(lanes(2 * outer.extent()), 2);
    if (node.op() != Op::Address || !node.shape().empty() || stride_along(node[1], inner) != 1)
      return node.with_sources(sources);
    const UOp first = context.simplify(substitute(node[1], {{inner, graph.index(0)}}));
    const UOp firsts = broadcast_to(across_lanes(first, outer, context), {outer.extent()});
    return graph.make(Op::Address, {sources[0], firsts}, int64_t{2});
  };
  return transform(root, widen, [&](UOp node) { return node.depends_on(outer) || node.depends_on(inner); });
}

UOp vectorize(UOp kernel, PassContext& context) {
  const auto selects = [](UOp node) { return has_role(node.bound_ranges(), Role::Vector); };
  return lower_each(kernel, selects, [&](UOp binder) {
    const UOp range = with_role(binder.bound_ranges(), Role::Vector)[0];
    const UOps others = without_role(binder.bound_ranges(), Role::Vector);
    if (binder.op() == Op::End) return loop(across_lanes(binder[0], range, context), others);

    UOps operands;
    for (const UOp operand : binder.operands().subspan(1))
      operands.push_back(across_lanes(operand, range, context));
    const UOp partial = fold(binder.arg_as<ReduceKind>(), broadcast_to(neutral_of(binder), {range.extent()}),
                             operands, without_role(others, Role::Lane));
    const ReduceKind kind = merging_kind(binder);
    const UOp total = binder.graph().make(Op::Reduce, {partial}, ReduceArg{kind, {0}});
    // Threads then exchange one value each, and not a vector.
    const UOps threads = with_role(others, Role::Lane);
    return threads.empty() ? binary(combiner(kind), binder[0], total)
                           : fold(kind, binder[0], UOps{total}, threads);
  });
}

}  // namespace tenet
