#pragma once

#include "passes/codegen/linear_builder.h"
#include "passes/codegen/threads.h"
#include "passes/kernel.h"

namespace tenet {

/// The buffers of a kernel's shared Stages, and the barriers and waits around their fills.
class SharedMemory {
 public:
  /// Lists an effect at the end of a scope, for so many threads.
  using Fill = std::function<void(UOp effect, LinearScope* scope, GroupShape busy)>;

  SharedMemory(LinearBuilder& builder, FreshIds& ids, const Threads& threads, Fill fill)
      : builder_(builder), ids_(ids), threads_(threads), fill_(std::move(fill)) {}

  /// Of stages that belong in the scope, and have the same number of slots.
  void lower(const UOps& stages, LinearScope* scope);
  /// The offset into a buffer, moved to this warp's part and to this trip's slot.
  UOp offset_in(UOp buffer, UOp offset);
  /// Whether a Wait comes between each store to the buffer and the loads of what it stores.
  bool is_pipelined(UOp buffer) const { return pipelined_.contains(buffer); }

 private:
  /// One barrier waits for the fills. Another, before them, waits for whatever read the earlier contents.
  void fill_in_place(const UOps& stages, LinearScope* scope);
  /// All slots but one are filled before the loop. Each trip waits for its own, and then refills the one that
  /// the trip before it read, so one barrier serves both purposes.
  void fill_ahead(const UOps& stages, LinearScope* scope);
  /// Fills each stage's slot with its contents on one trip of the range, if `gate` holds, as one batch.
  void fill_slot(const UOps& stages, UOp range, UOp trip, UOp slot, UOp gate, LinearScope* scope);
  /// Makes the stages' buffers, and waits for whatever has read them.
  void prepare(const UOps& stages, LinearScope* scope);
  int64_t slot_size(UOp stage) const { return threads_.copies_of(stage) * padded_size(stage); }
  UOp barrier(LinearScope* scope);
  UOp wait(int64_t batches_left) {
    return builder_.graph().make(Op::Wait, {}, Ints{next_id_++, batches_left});
  }

  LinearBuilder& builder_;
  FreshIds& ids_;
  const Threads& threads_;
  Fill fill_;
  int64_t next_id_ = 0;
  NodeMap buffers_;       ///< by Stage
  NodeMap warp_offsets_;  ///< by buffer
  NodeMap slot_offsets_;  ///< by the After through which a trip reads
  NodeSet pipelined_;
};

}  // namespace tenet
