#pragma once

// Shared memory serves 8 chunks of 16 bytes at once, if they lie at different places within their 128-byte
// lines. These edits of a plainly filled Stage make 8 rows of one column do so.

#include "ir/core/typing.h"

namespace tenet {

/// Whether its rows are an even number of whole chunks.
bool has_bank_conflicts(const TensorType& stage);

/// Rotates each row by some chunks. The Stage is still filled at its own counters, so its values move one way
/// and its readers the other.
UOp swizzle_stage(UOp kernel, UOp stage);

/// As many elements as the lanes of a warp store of one row at once.
inline constexpr int64_t kPadding = 8;

/// Leaves that many unused after each row. It takes more memory, but the fill keeps the form of a product.
UOp pad_stage(UOp kernel, UOp stage);

}  // namespace tenet
