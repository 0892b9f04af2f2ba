#pragma once

// The parts of an Op::Scan, which calls a function once for each row of its sequences.

#include "ir/core/typing.h"

namespace tenet {

/// The function takes the carried tensors, a row of each sequence, and the invariants. It gives the next
/// carried tensors, and then a row of each collected one. The scan's results are the last carried tensors and
/// the collected ones.
struct Scan {
  /// Throws InputError if the argument does not suit the sources.
  Scan(std::span<const UOp> sources, const Arg& arg);
  explicit Scan(UOp node) : Scan(node.sources(), node.arg()) {}

  Size steps() const { return sequences[0].sizes()[0]; }
  TensorType result_type(size_t position) const;

  UOp function;
  std::span<const UOp> carried;
  std::span<const UOp> sequences;
  std::span<const UOp> invariants;
};

/// One node for each result. Throws InputError.
UOps make_scan(UOp function, const UOps& carried, const UOps& sequences, const UOps& invariants);

/// The type without its first axis.
TensorType row_type(UOp sequence);

}  // namespace tenet
