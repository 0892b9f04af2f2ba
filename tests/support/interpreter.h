#pragma once

#include "ir/eval/kernels.h"

namespace tenet {

/// `eval::run_kernel` on arrays, which it changes in place.
inline void interpret_kernel(UOp kernel, std::span<Array> arguments, const SizeValues& sizes = {}) {
  eval::Memories memories;
  for (const Array& argument : arguments) memories.push_back(eval::Memory::holding(argument));
  eval::run_kernel(kernel, memories, sizes);
}

}  // namespace tenet
