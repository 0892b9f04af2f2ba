#pragma once

#include "passes/codegen/linear_builder.h"
#include "passes/codegen/threads.h"
#include "passes/kernel.h"

namespace tenet {

/// The buffers of a kernel's shared Stages, and the barriers around their fills.
class SharedMemory {
 public:
  /// Lists the stores of a Stage into a buffer, by so many threads.
  using Fill = std::function<void(UOp stage, UOp buffer, GroupShape busy)>;

  SharedMemory(LinearBuilder& builder, FreshIds& ids, const Threads& threads)
      : builder_(builder), ids_(ids), threads_(threads) {}

  /// One barrier waits for the fills. Another, before them, waits for whatever read the earlier contents.
  void lower(const UOps& stages, LinearScope* scope, const Fill& fill);
  /// The offset into a buffer, moved to this warp's part if it has one for each warp.
  UOp offset_in(UOp buffer, UOp offset);

 private:
  UOp barrier(LinearScope* scope);

  LinearBuilder& builder_;
  FreshIds& ids_;
  const Threads& threads_;
  int64_t barriers_ = 0;
  NodeMap buffers_;       ///< by Stage
  NodeMap warp_offsets_;  ///< by buffer
};

}  // namespace tenet
