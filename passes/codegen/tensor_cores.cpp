#include "passes/codegen/tensor_cores.h"

#include "ir/core/build.h"
#include "ir/eval/arithmetic.h"
#include "passes/accesses.h"
#include "passes/codegen/access_widths.h"
#include "passes/codegen/threads.h"
#include "passes/codegen/vectors.h"
#include "passes/kernel.h"

namespace tenet {
namespace {

/// An operand of a step is made of square matrices of this side.
constexpr int64_t kSide = 8;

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

/// Gives each lane its share of one operand of a step, in the order that ir/eval/groups.h describes.
class ShareMaker {
 public:
  ShareMaker(const TileLoops& loops, UOp depth, bool is_rows, FreshIds& ids, PassContext& context)
      : loops_(loops), depth_(depth), is_rows_(is_rows), ids_(ids), context_(context) {}

  UOp share(UOp operand, DType half) {
    const UOp matrix = ids_.range(matrices());
    const UOp member = ids_.range(2);
    NodeMap places = places_in(matrix, loops_.lanes[0], loops_.lanes[1] * 2 + member);
    for (const UOp node : own_nodes(operand)) {
      if (const UOp loaded = node.op() == Op::Load ? as_fragment(node) : UOp()) places[node] = loaded;
    }
    const UOp one = context_.simplify(cast(substitute(operand, places), half));
    return broadcast_to(across_pairs(one, matrix, member, context_), {2 * matrices()});
  }

 private:
  int64_t matrices() const { return is_rows_ ? 4 : 2; }

  /// The loops' values at a term of a row or column, within one of the matrices.
  NodeMap places_in(UOp matrix, UOp line, UOp term) const {
    if (is_rows_) {
      return {{loops_.lanes[0], line},
              {loops_.pairs[0], floor_mod(matrix, 2)},
              {depth_, floor_div(matrix, 2) * kSide + term}};
    }
    return {{loops_.lanes[1], floor_div(line, 2)},
            {loops_.pairs[1], floor_mod(line, 2)},
            {depth_, matrix * kSide + term}};
  }

  /// Null unless it reads halves from shared memory, and each matrix lies there by rows or by columns.
  UOp as_fragment(UOp access) {
    const UOp stage = access[0][0];
    if (!is_half(access.dtype()) || stage.op() != Op::Stage || !is_shared(stage) ||
        !access[1].facts().is_true() || !find_all(access[0][1], Op::Load).empty())
      return {};
    const UOp matrix = floor_mod(floor_div(loops_.lanes[0], 2), matrices());
    const UOp own = floor_mod(loops_.lanes[0], 2) * 4 + loops_.lanes[1];
    const UOp along = ids_.range(kSide);
    for (const int64_t transposes : {0, 1}) {
      const NodeMap places = transposes != 0 ? places_in(matrix, along, own) : places_in(matrix, own, along);
      const UOp row = across_lanes(context_.simplify(substitute(access, places)), along, context_);
      if (row.op() == Op::Load && row.shape() == Shape{kSide} && access_alignment(row, 0) == kSide * 2 &&
          access_width(row) == kSide)
        return row.graph().make(Op::Fragment, {row, loops_.lanes[0], loops_.lanes[1]},
                                Ints{matrices(), transposes});
    }
    return {};
  }

  const TileLoops& loops_;
  UOp depth_;
  bool is_rows_;
  FreshIds& ids_;
  PassContext& context_;
};

UOp as_mma(UOp product, const MatrixStep& step, const TileLoops& loops, FreshIds& ids, PassContext& context) {
  const UOp depth = with_role(product.bound_ranges(), Role::Matrix)[0];
  const UOp rows = ShareMaker(loops, depth, true, ids, context).share(step.rows, step.half);
  const UOp columns = ShareMaker(loops, depth, false, ids, context).share(step.columns, step.half);
  const UOp mma = product.graph().make(Op::Mma, {rows, columns, loops.lanes[0], loops.lanes[1]});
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
    const UOp body = across_pairs(substitute(nest[0], steps), loops.pairs[0], loops.pairs[1], context);
    return loop(body, without_role(nest.bound_ranges(), Role::Matrix));
  });
}

}  // namespace tenet
