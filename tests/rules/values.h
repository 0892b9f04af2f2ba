#pragma once

// The values of scalar nodes, straight from the meaning of each op.

#include <unordered_map>

#include "ir/core/node.h"
#include "ir/eval/arithmetic.h"

namespace tenet::testing {

using Values = std::unordered_map<UOp, Scalar>;

class ScalarEvaluator {
 public:
  /// `leaves` holds each Var, Param and free Range.
  explicit ScalarEvaluator(Values leaves) : leaves_(std::move(leaves)), known_(leaves_) {}

  Scalar value(UOp node) {
    if (node.is_const()) return node.value();
    if (const auto found = known_.find(node); found != known_.end()) return found->second;
    if (node.op() == Op::Fold) return known_[node] = accumulate(node, value(node[0]), leaves_, 0);
    if (!has_flag(node.op(), Elementwise)) fail<InternalError>("a `{}` was given no value", node.op());
    std::vector<Scalar> operands;
    for (const UOp source : node.sources()) operands.push_back(value(source));
    return known_[node] = apply(node.op(), node.dtype(), operands);
  }

 private:
  static Scalar accumulate(UOp fold, Scalar total, Values leaves, size_t depth) {
    if (depth < fold.bound_ranges().size()) {
      const UOp range = fold.bound_ranges()[depth];
      for (int64_t step = 0; step < range.extent(); ++step) {
        leaves[range] = Scalar::from_int(DType::Index, step);
        total = accumulate(fold, total, leaves, depth + 1);
      }
      return total;
    }
    ScalarEvaluator body(std::move(leaves));
    const auto kind = fold.arg_as<ReduceKind>();
    if (kind != ReduceKind::Dot)
      return apply(combiner(kind), fold.dtype(), std::array{total, body.value(fold[1])});
    const std::array factors = {body.value(fold[1]), body.value(fold[2]), total};
    if (is_float(fold.dtype())) return apply(Op::Fma, fold.dtype(), factors);
    return apply(Op::Add, fold.dtype(),
                 std::array{total, apply(Op::Mul, fold.dtype(), std::span(factors).first(2))});
  }

  Values leaves_;
  Values known_;
};

/// Throws IndexOverflow.
inline Scalar value_of(UOp root, const Values& leaves) { return ScalarEvaluator(leaves).value(root); }

}  // namespace tenet::testing
