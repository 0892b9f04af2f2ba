#pragma once

#include "ir/eval/machine.h"

namespace tenet::eval {

/// Runs every task of a Stage::Kernel or Stage::Linear program, which it first holds against its stage.
void run_kernel(UOp kernel, const Memories& arguments, const SizeValues& sizes);

}  // namespace tenet::eval
