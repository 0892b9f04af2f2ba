#include "passes/codegen/linear.h"

#include <algorithm>
#include <set>

#include "ir/evaluator.h"
#include "ir/traverse.h"

namespace tenet {
namespace {

bool is_core_id(UOp node) { return node.op() == Op::Var && node.arg_as<VarArg>().name == kCoreId; }

bool is_size_arithmetic(UOp node) {
  if (node.dtype() != DType::Index || is_core_id(node)) return false;
  return node.is_const() || node.op() == Op::Var ||
         (has_flag(node.op(), Elementwise) && node.sources().size() == 2);
}

}  // namespace

UOp core_id_of(UOp linear) {
  const auto found = std::ranges::find_if(linear.sources(), is_core_id);
  return found == linear.sources().end() ? UOp() : *found;
}

std::vector<SizeVar> variables_of(UOp linear) {
  std::set<SizeVar> found;
  for (const UOp node : linear.sources()) {
    if (node.op() != Op::Var || is_core_id(node)) continue;
    const auto& var = node.arg_as<VarArg>();
    if (!var.min || !var.max) fail("the variable `{}` needs bounds", var.name);
    found.insert({var.name, *var.min, *var.max});
  }
  return {found.begin(), found.end()};
}

UOp task_count(UOp linear) {
  const UOp core_id = core_id_of(linear);
  if (!core_id) return linear.graph().index(1);
  const std::span<const UOp> all = linear.sources();
  if (all.back().op() == Op::EndIf) {
    const UOp condition = all.back()[0][0];
    const bool holds_every_store =
        std::ranges::find(all, Op::Store, &UOp::op) > std::ranges::find(all, all.back()[0]);
    if (holds_every_store && condition.op() == Op::Lt && condition[0] == core_id &&
        std::ranges::all_of(toposort(condition[1]), is_size_arithmetic)) {
      return condition[1];
    }
  }
  return linear.graph().index(static_cast<int64_t>(core_id.facts().hi) + 1);
}

}  // namespace tenet
