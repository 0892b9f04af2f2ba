#pragma once

#include "backends/cuda/api.h"
#include "backends/simulator/memory.h"
#include "backends/simulator/program.h"

namespace tenet::simulator {

using Extent = std::array<uint32_t, 3>;

struct Launch {
  const Function* function;
  Extent grid;
  Extent group;
  size_t dynamic_shared_bytes;
  std::vector<std::byte> parameters;
  bool allows_unwritten_reads;
};

/// Runs every group. Throws Fault, which names the kernel, the thread and the instruction.
void run(const Launch& launch, GlobalMemory& memory, cuda::Counts& counts);

}  // namespace tenet::simulator
