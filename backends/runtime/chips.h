#pragma once

#include <span>

#include "passes/target.h"

namespace tenet {

/// A family of processors, to compile for in place of the host.
struct Chip {
  std::string_view name;
  std::string_view triple;
  std::string_view llvm_cpu;
  int vector_bytes;
  int vector_registers;
  int64_t l2_bytes;  ///< of a typical core
  /// Whether it has `fma` and the conversions of f16.
  bool is_modern;

  /// Whether the host can run its code.
  bool runs_here() const;
  /// 0 threads are one for each core of the host.
  Target target(int threads) const;
};

/// The name that stands for no Chip, but for the very processor that is running.
inline constexpr std::string_view kHostCpu = "host";

std::span<const Chip> chips();
/// Throws InputError, with a suggestion, if there is none.
const Chip& chip_named(std::string_view name);

}  // namespace tenet
