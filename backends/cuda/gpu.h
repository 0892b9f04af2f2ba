#pragma once

#include <array>

#include "backends/cuda/choice.h"
#include "passes/target.h"

namespace tenet::cuda {

/// What the compiler and the runtime know of a GPU.
struct Gpu {
  std::array<char, 128> name{};
  int architecture = 0;  ///< as in 90
  int multiprocessors = 0;
  int shared_bytes = 0;  ///< the most that one group may ask for
  int most_threads = 1024;
  int most_groups = INT32_MAX;  ///< in one launch
  bool has_pools = true;

  Target target() const;
  /// PTX for this runs on the GPU, and on all later ones.
  int ptx_architecture() const { return architecture >= 90 ? 90 : architecture >= 80 ? 80 : 75; }
};

/// Throws InputError, which lists them, unless it is one of the names that `GpuChoice::arch` may have.
Gpu typical_gpu(std::string_view arch);

/// Asks the driver. Throws MissingError if there is none, or no such device, or the device is too old.
Gpu describe_device(const GpuChoice& choice);

}  // namespace tenet::cuda
