#pragma once

#include <cstdint>

namespace tenet {

/// All that a pass may know about the chip. The defaults describe a small core with 128-bit vectors.
struct Target {
  int cores = 1;
  int vector_bytes = 16;
  int vector_registers = 16;
  int64_t l2_bytes = int64_t{512} << 10;  ///< per core
  /// Whether the back end has these conversions. Rules spell out, on bits, those that it lacks.
  bool converts_f16 = false;  ///< to and from f32
  bool widens_bf16 = false;   ///< to f32
};

}  // namespace tenet
