#pragma once

#include "ir/core/traverse.h"

namespace tenet {

/// Numbers the loops and memory of one claim as it meets them, so that the claims of equal layers are one.
class Renaming {
 public:
  explicit Renaming(Graph& graph) : graph_(graph) {}

  /// A buffer that stands for a tensor, or for another buffer.
  UOp buffer_for(UOp memory);
  UOp load_from(UOp memory, const UOps& indices);
  /// A scalar expression or effect of the kernel stage, in the new Graph.
  UOp copy(UOp node);
  /// What each buffer stands for, by its id.
  const UOps& memories() const { return memories_; }

 private:
  Graph& graph_;
  NodeMap copies_;
  UOps memories_;
  int64_t ranges_ = 0;
};

}  // namespace tenet
