#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "ir/core/op.h"

namespace tenet {

/// How a chip deals with an op, a type or a class of fusion.
enum class Support : uint8_t {
  Native,      ///< it runs it whole
  Decomposed,  ///< it runs the parts: an op is lowered by rules, and a fusion does not happen
  Refused,     ///< a program that needs it does not link
};

std::string_view format_as(Support support);

/// All that a pass may know about the chip. The defaults describe a small core with 128-bit vectors.
struct Target {
  int cores = 1;
  int vector_bytes = 16;
  int vector_registers = 16;
  int64_t l2_bytes = int64_t{512} << 10;  ///< per core
  /// The most buffers that a kernel may take, counting the one that it writes. At least 4.
  int buffer_limit = 64;
  /// Whether the back end has these conversions. Rules spell out, on bits, those that it lacks.
  bool converts_f16 = false;  ///< to and from f32
  bool widens_bf16 = false;   ///< to f32
  /// Whether the back end renders a `prefetch`. If not, lowering drops them.
  bool prefetches = false;
  /// Of a chip that runs each task on a group of threads, such as a GPU. Others have no warps.
  int most_warps = 0;
  int64_t shared_bytes = 0;  ///< of a group
  bool has_tensor_cores = false;
  bool has_async_copies = false;  ///< from global to shared memory

  /// What differs from the defaults of `support`.
  std::map<DType, Support> types;
  std::map<std::pair<Op, DType>, Support> ops;
  std::map<std::string, Support, std::less<>> fusions;

  bool has_groups() const { return most_warps > 0; }
  /// Whether a kernel's arguments hold their live elements packed (ir/core/pitch.h). If not, they are laid
  /// out for their bounds, which keeps the alignment that a GPU's wide accesses need.
  bool packs_buffers() const { return !has_groups(); }

  /// Of an elementwise op on operands of this type. By default the ops that no renderer has are Decomposed.
  Support support(Op op, DType type) const;
  /// Native by default.
  Support support(DType type) const;
  /// Of a class in passes/fusion/registry.h. Native by default.
  Support support(std::string_view fusion) const;
};

/// Every field, on one line. Two targets compile alike if this is the same.
std::string format_as(const Target& target);

}  // namespace tenet
