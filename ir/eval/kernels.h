#pragma once

// Interpreters for the stages after scheduling. Each checks its program against the stage's spec first.

#include "ir/eval/machine.h"

namespace tenet::eval {

/// Runs every task of a Stage::Kernel or Stage::Linear program.
void run_kernel(UOp kernel, const Memories& arguments);

/// The results of a Stage::KernelGraph program. Throws InternalError if a kernel reads, or a result holds,
/// an element that no kernel wrote.
std::vector<Array> run_kernel_graph(UOp sink, const Inputs& inputs);

}  // namespace tenet::eval
