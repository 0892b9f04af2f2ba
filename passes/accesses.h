#pragma once

// How a kernel's loops walk through memory: what the schedule and loop heuristics decide by.

#include "passes/context.h"

namespace tenet {

/// The nodes that `root` computes itself, sources first: those inside a Stage are left out.
UOps own_nodes(UOp root);

/// The Index nodes among `own_nodes`.
UOps own_accesses(UOp root);

/// How many elements an Index moves when `range` advances. Gives nothing if that is not one fixed amount.
std::optional<int64_t> stride_of(UOp index, UOp range, PassContext& context);

/// Of a loop nest (an End), the Fold whose operands are read again for other results, as in a matrix
/// product or a convolution. Null unless that is the nest's only Fold.
UOp contraction_in(UOp nest);

/// An operand of a Fold that a contraction computes afresh for each term, as attention's scores may be,
/// without the masks and the widening around it. Null if there is none.
UOp inner_product(UOp fold);
/// Of a loop nest, the Fold that has such an operand. Null unless those two are its only Folds.
UOp fold_of_product_in(UOp nest);

/// The outer loops of a nest, up to the last that one of its stages uses. Moving another loop outside them
/// would fill that stage more often.
UOps staging_loops(UOp nest);

/// A contraction that is fused by rows takes at least this many at once, to fill its register tiles.
inline constexpr int64_t kLeastBlockRows = 16;
/// Whether that many rows of this size leave enough of the cache, or of a GPU's shared memory.
inline bool fits_block_of_rows(int64_t row_bytes, const Target& target) {
  return row_bytes * kLeastBlockRows <= (target.has_groups() ? target.shared_bytes / 8 : target.l2_bytes / 4);
}

/// The Index nodes that move with a Fold's loops.
UOps streamed_accesses(UOp fold);

/// Whether the node uses any of the ranges.
bool depends_on_any(UOp node, std::span<const UOp> ranges);

}  // namespace tenet
