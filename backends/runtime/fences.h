#pragma once

// Launches kernels on copies of their buffers, each between pages that may not be touched.

#include "backends/runtime/runtime.h"

namespace tenet {

/// What a buffer holds before a kernel has written it, in each byte. It changes from run to run.
std::byte poison_for(int64_t run);

class Fences {
 public:
  Fences();
  ~Fences();

  /// As `runtime.launch`. A buffer lies against the guard page after it on even runs, and against the one
  /// before it on odd ones. A stray access beyond that ends the process. Throws InternalError if the kernel
  /// writes nearer than that, or to any argument but the first.
  void launch(CpuRuntime& runtime, CpuKernel kernel, std::span<const std::span<std::byte>> arguments,
              const int64_t* variables, int64_t tasks, int64_t scratch_bytes, int64_t run);

 private:
  class Enclosure;
  std::vector<std::unique_ptr<Enclosure>> enclosures_;
};

}  // namespace tenet
