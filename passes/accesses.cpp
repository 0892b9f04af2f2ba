#include "passes/accesses.h"

#include <algorithm>

#include "ir/core/traverse.h"
#include "passes/kernel.h"
#include "rules/engine/linear_form.h"

namespace tenet {

UOps own_nodes(UOp root) {
  return toposort(root, [](UOp node) { return node.op() != Op::Stage; });
}

UOps own_accesses(UOp root) {
  return nodes_where(own_nodes(root), [](UOp node) { return node.op() == Op::Index; });
}

std::optional<int64_t> stride_of(UOp index, UOp range, PassContext& context) {
  return stride_along(context.simplify(flat_offset(index)), range);
}

UOp contraction_in(UOp nest) {
  const UOps folds = nodes_where(own_nodes(nest), [](UOp node) { return node.op() == Op::Fold; });
  if (folds.size() != 1) return {};
  const UOp fold = folds[0];
  for (const UOp access : streamed_accesses(fold)) {
    const auto ignored = [&](UOp range) { return !access.depends_on(range); };
    if (std::ranges::any_of(fold.free_ranges(), ignored)) return fold;
  }
  return {};
}

UOps staging_loops(UOp nest) {
  const UOps stages = find_all(nest, Op::Stage);
  UOps loops(nest.bound_ranges().begin(), nest.bound_ranges().end());
  const auto uses_last = [&](UOp stage) { return stage.depends_on(loops.back()); };
  while (!loops.empty() && std::ranges::none_of(stages, uses_last)) loops.pop_back();
  return loops;
}

UOps streamed_accesses(UOp fold) {
  return nodes_where(own_accesses(fold),
                     [&](UOp access) { return depends_on_any(access, fold.bound_ranges()); });
}

bool depends_on_any(UOp node, std::span<const UOp> ranges) {
  return std::ranges::any_of(ranges, [&](UOp range) { return node.depends_on(range); });
}

}  // namespace tenet
