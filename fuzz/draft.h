#pragma once

// A random program while it is being written: the tensors so far, and where operands come from.

#include <unordered_set>

#include "fuzz/random.h"
#include "fuzz/values.h"
#include "ir/licence.h"
#include "ir/traverse.h"

namespace tenet::fuzz {

class Draft {
 public:
  Draft(Graph& graph, Random& random, MathMode math);

  Graph& graph() const { return graph_; }
  Random& random() const { return random_; }

  /// About how many elements a tensor may have.
  int64_t budget() const { return large_ ? 40'000 : 2'000; }

  /// The size of an axis, from 0 to `limit`, or 1 if that is less.
  int64_t size(int64_t limit);
  Shape shape();
  DType dtype();

  /// A new input, or now and then a constant tensor.
  UOp leaf(const Array& values);
  UOp leaf(DType type, const Shape& shape);
  /// What to build on next: mostly the newest tensor.
  UOp subject();
  /// A second operand of exactly this type and shape: an earlier tensor, a broadcast or a new leaf.
  UOp partner(DType type, const Shape& shape);

  /// A Reduce. Unless the mode is exact, the terms of a float sum or product are first made so small and
  /// whole that every order gives the same bits.
  UOp reduce(ReduceKind kind, UOp tensor, Ints axes);

  /// Adds a tensor to the program, unless it is too large or, mostly, if its values have collapsed.
  bool offer(UOp node);

  const UOps& tensors() const { return tensors_; }
  /// The values of the inputs that `root` uses.
  Inputs inputs_of(UOp root) const;

 private:
  UOp whole(UOp tensor, int64_t modulus);

  Graph& graph_;
  Random& random_;
  MathMode math_;
  bool large_;
  DType favourite_;
  UOps tensors_;
  std::unordered_set<UOp> whole_leaves_;
  Inputs values_;      ///< of the inputs, and of the stand-ins
  NodeMap stand_ins_;  ///< for each tensor, a Param that holds its value, so that it is evaluated once
};

}  // namespace tenet::fuzz
