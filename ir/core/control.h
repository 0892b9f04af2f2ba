#pragma once

// The parts of the ops that run a function repeatedly, or only on a condition.

#include "ir/core/typing.h"

namespace tenet {

inline bool is_loop_call(UOp node) { return node.op() == Op::Scan || node.op() == Op::While; }

/// An Op::Scan or an Op::While. The function takes the carried tensors, a row of each sequence, and the
/// invariants. It gives the next carried tensors, and then a row of each collected one. The loop's results
/// are the last carried tensors and the collected ones.
///
/// A While also stops as soon as its first carried tensor, a bool, is false. The rows that it has not reached
/// are zeros. It may have no sequence, and then collects nothing.
struct LoopCall {
  /// Throws InputError if the argument does not suit the sources.
  LoopCall(Op op, std::span<const UOp> sources, const Arg& arg);
  explicit LoopCall(UOp node) : LoopCall(node.op(), node.sources(), node.arg()) {}

  /// The most that it takes, if it has a sequence.
  std::optional<Size> steps() const;
  TensorType result_type(size_t position) const;

  bool stops_early;
  UOp function;
  std::span<const UOp> carried;
  std::span<const UOp> sequences;
  std::span<const UOp> invariants;
};

/// An Op::Branch. Both functions take all the arguments, and give results of the same types.
struct BranchCall {
  /// Throws InputError if the sources do not suit each other.
  explicit BranchCall(std::span<const UOp> sources);

  UOp if_true;
  UOp if_false;
  UOp condition;
  std::span<const UOp> arguments;
};

/// These give one node for each result, and throw InputError.
UOps make_loop(Op op, UOp function, const UOps& carried, const UOps& sequences, const UOps& invariants);
UOps make_branch(UOp condition, UOp if_true, UOp if_false, const UOps& arguments);

/// The type without its first axis.
TensorType row_type(UOp sequence);

/// Whether it is a While with no sequence, or calls one.
bool may_never_end(UOp node);

/// Whether a Stage::Tensor program has a loop, a branch or a computed size, so that the host must steer it.
bool has_control_flow(UOp root);

}  // namespace tenet
