#pragma once

// A random program while it is being written: the tensors so far, and where operands come from.

#include <unordered_set>

#include "fuzz/generate/random.h"
#include "fuzz/generate/values.h"
#include "ir/core/computed_sizes.h"
#include "ir/core/traverse.h"

namespace tenet::fuzz {

struct DraftStyle {
  /// The terms of each float sum or product are first made so small and whole that every order gives the same
  /// bits.
  bool has_exact_sums = false;
  /// It has only what ONNX's specification defines.
  bool is_portable = false;
  /// It has no states, its leaves are mostly floats, and their values are ordinary.
  bool is_smooth = false;
  /// It may have loops and branches and, unless it is smooth, computed sizes.
  bool has_control_flow = false;
  /// Every back end will give the evaluator's bits, so any value may decide a size or a number of steps.
  bool is_exact = false;
};

class Draft {
 public:
  Draft(Graph& graph, Random& random, DraftStyle style);

  Graph& graph() const { return graph_; }
  Random& random() const { return random_; }

  /// About how many elements a tensor may have, at the bounds of its sizes.
  int64_t budget() const { return large_ ? 40'000 : 2'000; }

  /// The size of an axis, from 0 to `limit`, or 1 if that is less.
  int64_t fixed_size(int64_t limit);
  /// The same or, in a program that has dims, often one that is made of them.
  Size size(int64_t limit);
  Sizes shape();
  DType dtype();
  const DraftStyle& style() const { return style_; }
  const std::vector<SizeVar>& dims() const { return dims_; }

  /// A new input or, now and then, a constant tensor.
  UOp leaf(const Array& values);
  /// Also, in a program that has them, a state.
  UOp leaf(DType type, const Sizes& shape);
  /// What to build on next: mostly the newest tensor.
  UOp subject();
  /// A second operand of exactly this type and shape: an earlier tensor, a broadcast or a new leaf.
  UOp partner(DType type, const Sizes& shape);

  /// A new dim, whose value is this rank-0 i64 within these bounds. Later tensors may have it too.
  Size computed_size(UOp count, int64_t least, int64_t greatest);
  const ComputedSizes& computed_sizes() const { return computed_sizes_; }
  /// For a size that a function computes for itself.
  std::string new_size_name() { return fmt::format("m{}", sizes_made_++); }

  UOp reduce(ReduceKind kind, UOp tensor, Ints axes);

  /// The same tensor, with what is new in it moved into a function that it calls.
  UOp outlined(UOp tensor);

  /// Adds a tensor to the program, unless it is too large or, mostly, if its values have collapsed.
  bool offer(UOp node);

  const UOps& tensors() const { return tensors_; }
  /// The states that the tensors so far use.
  UOps states() const;
  /// From now on no leaf is a state.
  void close_states() { has_states_ = false; }
  /// The values of the inputs, states and dims that `root` uses.
  Inputs inputs_of(UOp root) const { return inputs_used_by(root, values_); }

 private:
  UOp input(const Array& values, const Sizes& shape, bool is_state);
  UOp whole(UOp tensor, int64_t modulus);

  Graph& graph_;
  Random& random_;
  DraftStyle style_;
  bool large_;
  DType favourite_;
  bool has_states_;
  std::vector<SizeVar> dims_;
  SizeValues dim_values_;
  ComputedSizes computed_sizes_;
  int sizes_made_ = 0;
  int inputs_ = 0;
  int functions_ = 0;
  UOps tensors_;
  std::unordered_set<UOp> whole_leaves_;
  Inputs values_;      ///< of the inputs, the dims and the stand-ins
  NodeMap stand_ins_;  ///< for each tensor, a Param that holds its value, so that it is evaluated once
};

}  // namespace tenet::fuzz
