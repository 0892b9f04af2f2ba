#include "passes/accesses.h"

#include <algorithm>

#include "ir/core/traverse.h"
#include "passes/kernel.h"
#include "rules/engine/linear_form.h"

namespace tenet {
namespace {

UOps own_folds(UOp root) {
  return nodes_where(own_nodes(root), [](UOp node) { return node.op() == Op::Fold; });
}

bool is_contraction(UOp fold) {
  return std::ranges::any_of(streamed_accesses(fold), [&](UOp access) {
    return std::ranges::any_of(fold.free_ranges(), [&](UOp range) { return !access.depends_on(range); });
  });
}

}  // namespace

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
  const UOps folds = own_folds(nest);
  return folds.size() == 1 && is_contraction(folds[0]) ? folds[0] : UOp();
}

UOp inner_product(UOp fold) {
  for (UOp value : fold.operands().subspan(1)) {
    const UOps folds = own_folds(value);
    if (folds.size() != 1 || !depends_on_any(folds[0], fold.bound_ranges()) || !is_contraction(folds[0]))
      continue;
    while (value.op() == Op::Where && value[2].is_const() && own_folds(value[0]).empty()) value = value[1];
    return value.op() == Op::Cast && is_half(value[0].dtype()) ? value[0] : value;
  }
  return {};
}

UOp fold_of_product_in(UOp nest) {
  const UOps folds = own_folds(nest);
  return folds.size() == 2 && inner_product(folds[1]) ? folds[1] : UOp();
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
