#pragma once

#include "verify/validate/values/kernels.h"

namespace tenet::order {

/// What one argument or result of a kernel graph names.
struct State {
  UOp buffer;  ///< a Buffer, Param or Data
  UOp writer;  ///< the call that left it so, or null for what it holds when a run starts

  /// A node that no other state has.
  UOp key() const { return writer ? writer : buffer; }
};

/// A kernel graph as it is written, whatever order its calls are later given.
class States {
 public:
  explicit States(UOp kernel_graph);

  UOp root() const { return root_; }
  /// Each after those that it waits for.
  const UOps& calls() const { return calls_; }
  const State& of(UOp argument) const { return states_.at(argument); }

  /// As in "call 2, which writes buffer 3 (f32[4]),". Calls count from 0, in the order of `calls`.
  std::string call_name(UOp call) const;
  /// As in "buffer 3 (f32[4]) as call 2 leaves it".
  std::string state_name(const State& state) const;

 private:
  size_t position_of(UOp call) const;

  UOp root_;
  UOps calls_;
  std::unordered_map<UOp, State> states_;
};

}  // namespace tenet::order
