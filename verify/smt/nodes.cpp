#include "verify/smt/nodes.h"

#include "ir/core/traverse.h"

namespace tenet::smt {

z3::expr NodeEncoder::encode(UOp node) {
  const auto enter = [&](UOp reached) {
    if (terms_.contains(reached)) return false;
    if (!has_flag(reached.op(), Elementwise)) terms_.emplace(reached, encode_one(reached));
    return has_flag(reached.op(), Elementwise);
  };
  for (const UOp part : toposort(node, enter)) terms_.emplace(part, encode_one(part));
  return terms_.at(node);
}

z3::expr NodeEncoder::encode_one(UOp node) {
  if (node.is_const()) return theory_.literal(node.value());
  if (has_flag(node.op(), Elementwise)) {
    Exprs operands;
    for (const UOp source : node.sources()) operands.push_back(terms_.at(source));
    return theory_.apply(node.op(), node.sources().back().dtype(), node.dtype(), operands);
  }
  z3::expr value = theory_.unknown(fmt::format("{}{}", node.op(), terms_.size()), node.dtype());
  if (const auto* var = std::get_if<VarArg>(&node.arg())) {
    const auto at_most = [&](const z3::expr& a, const z3::expr& b) {
      query_.define(theory_.apply(Op::Le, node.dtype(), DType::Bool, {a, b}));
    };
    const auto number = [&](int64_t bound) { return theory_.literal(Scalar::from_int(node.dtype(), bound)); };
    const Facts whole = Facts::of_type(node.dtype());
    if (var->min && *var->min > whole.lo) at_most(number(*var->min), value);
    if (var->max && *var->max < whole.hi) at_most(value, number(*var->max));
  }
  return value;
}

}  // namespace tenet::smt
