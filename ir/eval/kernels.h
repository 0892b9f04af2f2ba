#pragma once

#include "ir/eval/machine.h"

namespace tenet::eval {

/// Checks a Stage::Kernel or Stage::Linear program and runs it, with `arguments[i]` as its Argument buffer i.
/// A Linear runs once for each value of its `core_id`, or once if it has none. Other Vars take their values
/// from `sizes`, and a symbolic argument has the shape of its bounds. Throws InternalError on an Address that
/// is out of bounds where its gate is true, or a read of a private element that was never written.
void run_kernel(UOp kernel, const Memories& arguments, const SizeValues& sizes);

}  // namespace tenet::eval
