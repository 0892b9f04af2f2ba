#pragma once

#include "passes/codegen/linear_builder.h"

namespace tenet {

/// The registers that hold a Fold's running total in a linear program.
class Accumulator {
 public:
  /// Lists the store of the instruction `initial`.
  Accumulator(LinearBuilder& builder, UOp fold, UOp registers, UOp initial, LinearScope* scope);

  /// Lists the Fold's step for one trip of its unrolled loops, and gives its store. `lower` is asked to lower
  /// the kernel's nodes that the step takes in.
  UOp step(const NodeMap& trip, LinearScope* scope, const std::function<void(std::span<const UOp>)>& lower);

  /// Orders all later reads and writes after the instruction.
  void wait_for(UOp instruction) { registers_ = builder_->after(registers_, instruction); }
  UOp read() const;

 private:
  UOp address() const;
  UOp write(UOp value, LinearScope* scope);

  LinearBuilder* builder_;
  UOp fold_;
  UOp registers_;
};

}  // namespace tenet
