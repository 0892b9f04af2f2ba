#include "passes/codegen/linear.h"

#include <algorithm>
#include <set>

#include "ir/eval/evaluator.h"
#include "passes/kernel.h"

namespace tenet {
namespace {

bool is_core_id(UOp node) { return node.op() == Op::Var && node.arg_as<VarArg>().name == kCoreId; }

bool is_size_arithmetic(UOp node) {
  if ((node.dtype() != DType::Index && node.dtype() != DType::I64) || is_core_id(node)) return false;
  return node.is_const() || node.op() == Op::Var || node.op() == Op::Cast ||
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

NodeMap shortened_loops(UOp linear) {
  const std::span<const UOp> all = linear.sources();
  NodeMap branches;
  NodeMap candidates;
  for (size_t i = 2; i < all.size(); ++i) {
    const UOp node = all[i];
    if (node.op() == Op::If) {
      const UOp test = node[0];
      if (test == all[i - 1] && test.op() == Op::Lt && test[0] == all[i - 2] && test[0].op() == Op::Range &&
          test[1] != test[0] && test[1].facts().hi <= test[0].extent()) {
        candidates[node] = test[0];
      }
    } else if (node.op() == Op::End && all[i - 1].op() == Op::EndIf) {
      const auto found = candidates.find(all[i - 1][0]);
      if (found != candidates.end()) branches[found->second] = found->first;
    }
  }
  return branches;
}

UOps instructions_to_render(UOp linear) {
  NodeSet bounds;
  for (const auto& [range, branch] : shortened_loops(linear)) bounds.insert(branch);
  std::unordered_map<UOp, bool> is_folded;  // into each of its users
  for (const UOp user : linear.sources()) {
    for (const UOp load : nodes_where(user.sources(), [](UOp source) { return source.op() == Op::Load; })) {
      const bool takes_address = user.op() == Op::AsyncStore || user.op() == Op::Fragment;
      is_folded.try_emplace(load, true).first->second &= takes_address;
    }
  }
  return nodes_where(linear.sources(), [&](UOp node) {
    const Op op = node.op();
    if (op == Op::Load) return !is_folded[node];
    return op != Op::Address && op != Op::After && op != Op::Group &&
           !bounds.contains(op == Op::EndIf ? node[0] : node);
  });
}

GroupShape GroupShape::within(std::span<const UOp> ranges) const {
  const auto count = [&](Role role, int64_t otherwise) {
    const UOps loops = with_role(ranges, role);
    return loops.empty() ? otherwise : element_count(extents_of(loops));
  };
  return {count(Role::Lane, lanes), count(Role::Warp, warps)};
}

GroupShape group_shape(UOp linear) {
  return GroupShape().within(nodes_where(linear.sources(), [](UOp node) { return node.op() == Op::Thread; }));
}

DType index_type(UOp instruction) {
  const Op op = instruction.op();
  const bool gains = !instruction.shape().empty() || op == Op::TruncDiv || op == Op::TruncMod;
  return gains ? narrow_index_type(instruction) : DType::I64;
}

DType narrow_index_type(UOp instruction) {
  const Op op = instruction.op();
  const auto fits = [](UOp node) { return node.dtype() != DType::Index || node.facts().fits(DType::I32); };
  const bool computes = has_flag(op, Elementwise) || op == Op::Iota || op == Op::Reshape || op == Op::Expand;
  return computes && fits(instruction) && std::ranges::all_of(instruction.sources(), fits) ? DType::I32
                                                                                           : DType::I64;
}

}  // namespace tenet
