#include "passes/codegen/tensor_cores.h"

#include "ir/core/build.h"
#include "ir/eval/arithmetic.h"
#include "passes/accesses.h"
#include "passes/codegen/vectors.h"
#include "passes/kernel.h"

namespace tenet {
namespace {

/// The terms of a row or column that one lane holds.
constexpr int64_t kShare = 4;

bool holds_only(UOp value, DType half) {
  const auto is_choice = [](UOp node) { return node.op() == Op::Where; };
  const auto fits = [&](UOp node) {
    if (!node.is_const()) return is_choice(node) || (node.op() == Op::Cast && node[0].dtype() == half);
    return Scalar::from_double(half, node.value().as_double()).as_double() == node.value().as_double();
  };
  for (UOps pending{value}; !pending.empty();) {
    const UOp node = pending.back();
    pending.pop_back();
    if (!fits(node)) return false;
    if (is_choice(node)) pending.insert(pending.end(), {node[1], node[2]});
  }
  return true;
}

struct TileLoops {
  UOps lanes;  ///< of rows, and of columns
  UOps pairs;  ///< likewise

  explicit TileLoops(UOp nest)
      : lanes(with_role(nest.bound_ranges(), Role::Lane)),
        pairs(with_role(nest.bound_ranges(), Role::Matrix)) {}
};

UOp as_mma(UOp product, const MatrixStep& step, const TileLoops& loops, FreshIds& ids, PassContext& context) {
  Graph& graph = product.graph();
  const UOp depth = with_role(product.bound_ranges(), Role::Matrix)[0];
  const UOp term = ids.range(kShare, Role::Vector);
  const auto share = [&](UOp operand, NodeMap places) {
    places[depth] = loops.lanes[1] * kShare + term;
    const UOp one = context.simplify(cast(substitute(operand, places), step.half));
    return broadcast_to(across_lanes(one, term, context), {kShare});
  };
  const UOp upper = share(step.rows, {{loops.pairs[0], graph.index(0)}});
  const UOp lower = share(step.rows, {{loops.pairs[0], graph.index(1)}});
  const UOp column = share(step.columns, {{loops.lanes[1], floor_div(loops.lanes[0], 2)},
                                          {loops.pairs[1], floor_mod(loops.lanes[0], 2)}});
  const UOp mma = graph.make(Op::Mma, {upper, lower, column, loops.lanes[0], loops.lanes[1]});
  return fold(ReduceKind::Sum, product[0], UOps{mma}, without_role(product.bound_ranges(), Role::Matrix));
}

}  // namespace

std::optional<DType> half_of_operands(UOp fold) {
  if (fold.arg_as<ReduceKind>() != ReduceKind::Dot || fold.dtype() != DType::F32) return std::nullopt;
  for (const DType half : {DType::F16, DType::BF16}) {
    if (holds_only(fold[1], half) && holds_only(fold[2], half)) return half;
  }
  return std::nullopt;
}

std::optional<MatrixStep> matrix_step(UOp nest, UOp fold) {
  const TileLoops loops(nest);
  const UOps depth = with_role(fold.bound_ranges(), Role::Matrix);
  const std::optional<DType> half = half_of_operands(fold);
  if (!half || !fold.shape().empty() || extents_of(depth) != Shape{kMatrixDepth} ||
      extents_of(loops.lanes) != Shape{8, 4} || extents_of(loops.pairs) != Shape{2, 2} ||
      !depends_on_any(fold, loops.pairs) || !depends_on_any(fold, loops.lanes))
    return std::nullopt;
  // Lanes compute each other's operands, so those may not come from anything that is a lane's own.
  const UOps moved = concatenated(concatenated(loops.lanes, loops.pairs), depth);
  for (const UOp node : toposort(fold.operands().subspan(1))) {
    if ((node.op() == Op::Fold || node.op() == Op::Stage) && depends_on_any(node, moved)) return std::nullopt;
  }
  if (reads_result(fold)) return std::nullopt;
  for (const auto& [rows, columns] : {std::pair(fold[1], fold[2]), std::pair(fold[2], fold[1])}) {
    if (!depends_on_any(rows, UOps{loops.lanes[1], loops.pairs[1]}) &&
        !depends_on_any(columns, UOps{loops.lanes[0], loops.pairs[0]}))
      return MatrixStep{rows, columns, *half};
  }
  return std::nullopt;
}

UOp use_tensor_cores(UOp kernel, PassContext& context) {
  if (!context.target().has_tensor_cores) return kernel;
  FreshIds ids(kernel);
  const auto selects = [](UOp node) {
    return node.op() == Op::End && has_role(node.bound_ranges(), Role::Matrix);
  };
  return lower_each(kernel, selects, [&](UOp nest) {
    const TileLoops loops(nest);
    NodeMap steps;
    // A step inside another fold or a stage would make a vector of what has to stay a scalar.
    toposort(nest[0], [&](UOp node) {
      if (node.op() != Op::Fold) return node.op() != Op::Stage;
      if (const std::optional<MatrixStep> step = matrix_step(nest, node))
        steps.try_emplace(node, as_mma(node, *step, loops, ids, context));
      return false;
    });
    const UOp position = nest.graph().make(Op::Iota, {}, IotaArg{DType::Index, 4});
    const UOp body = substitute(substitute(nest[0], steps), {{loops.pairs[0], floor_div(position, 2)},
                                                             {loops.pairs[1], floor_mod(position, 2)}});
    return loop(body, without_role(nest.bound_ranges(), Role::Matrix));
  });
}

}  // namespace tenet
