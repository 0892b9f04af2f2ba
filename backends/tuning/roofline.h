#pragma once

// The fastest that this machine computes and reads, as measured now.

#include "backends/driver/engine.h"

namespace tenet {

struct Roofline {
  struct Bandwidth {
    int64_t bytes;
    double bytes_per_second;  ///< at which the threads together read that many, again and again
  };

  /// In f32 multiply-adds that touch no memory, each of which counts as two.
  double operations_per_second = 0;
  std::vector<Bandwidth> bandwidths;  ///< by ascending size

  /// No kernel that does this much can take less, even if the caches hold all that they can.
  double least_seconds(double operations, int64_t bytes) const;
};

/// Runs generated kernels, on the threads and for the CPU of `options`, with sizes of up to `most_bytes`.
/// It takes about a second.
Roofline measure_roofline(const CompileOptions& options, int64_t most_bytes);

}  // namespace tenet
