#pragma once

// The limits on what Tenet reads. docs/files.md lists them, with the two that belong to a type:
// kMaxElements of a Shape, and kMaxExpressionHeight of an Expr.

#include <cstddef>
#include <cstdint>

#include "support/error.h"

namespace tenet {

/// Of a tensor in a file or a program. It is NumPy's limit too.
inline constexpr size_t kMaxRank = 64;

inline constexpr uint64_t kMaxRulesBytes = uint64_t{16} << 20;
/// A .tenet file may hold its weights.
inline constexpr uint64_t kMaxProgramBytes = uint64_t{16} << 30;
/// Names, numbers, strings and symbols in one text.
inline constexpr size_t kMaxTokens = 8'000'000;
/// A text is read no further once it has shown this many errors.
inline constexpr size_t kMaxErrors = 100;

inline constexpr uint64_t kMaxTensorFileBytes = uint64_t{1} << 40;
/// Protobuf's own limit.
inline constexpr uint64_t kMaxProtoBytes = uint64_t{2} << 30;
/// What comes through a pipe has to be held in memory.
inline constexpr uint64_t kMaxPipeBytes = uint64_t{4} << 30;

inline constexpr uint64_t kMaxNpyHeaderBytes = uint64_t{1} << 20;
inline constexpr uint64_t kMaxSafetensorsHeaderBytes = uint64_t{64} << 20;
inline constexpr uint64_t kMaxArchiveEntries = 250'000;
/// An archive may unpack to kMaxUnpackedRatio times its size, or to kAlwaysUnpackedBytes if that is more.
inline constexpr uint64_t kMaxUnpackedRatio = 100;
inline constexpr uint64_t kAlwaysUnpackedBytes = uint64_t{256} << 20;

/// Throws InputError if `rank` is over the limit.
inline void check_rank(size_t rank) {
  if (rank > kMaxRank) fail("a tensor may have at most {} axes", kMaxRank);
}

}  // namespace tenet
