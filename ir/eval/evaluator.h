#pragma once

// The ground truth. It runs a program as written, and shares no lowering with the compiler.

#include <vector>

#include "ir/core/node.h"
#include "support/cancellation.h"

namespace tenet {

struct EvaluateOptions {
  /// Holds every float as an f64, and gives float results as f64: the yardstick for inexact math modes.
  bool in_f64 = false;
  /// Is polled before each op of a tensor program, and during a long reduction.
  Cancellation cancellation;
};

/// The results of a Stage::Tensor or Stage::KernelGraph program, in the Sink's order and at their live
/// sizes. A state that `inputs` lacks is zeros. Throws InputError if another input that it uses is missing or
/// has another type or shape, or if its sizes cannot be bound (ir/program/specialize.h).
std::vector<Array> evaluate(UOp sink, const Inputs& inputs, const EvaluateOptions& options = {});

/// The value of one tensor-stage node.
Array evaluate_tensor(UOp node, const Inputs& inputs = {});

/// The name of the Var through which a Linear program learns which task it is.
inline constexpr std::string_view kCoreId = "core_id";

}  // namespace tenet
