#pragma once

// The default chooser's parts for a Target that has groups of threads. Whatever turns out not to be legal is
// passed over, which leaves a kernel that is only slower.

#include "passes/opt/heuristics/tuning.h"

namespace tenet {

/// Gives every nest and fold its groups, warps, lanes and vectors.
void spread_over_groups(Tuning& tuning);

// group_tiles.cpp
/// Gives the contraction in an End tiles in shared memory, and in registers or tensor cores, and gives the
/// warps that it takes. Gives 0 if the nest is still to be spread like any other: it has no such contraction,
/// or that has moved to a kernel of its own. An inner product is told the `warps` of the fold around it.
int64_t tile_over_warps(Tuning& tuning, UOp nest, int64_t warps = 0);

// group_stages.cpp
/// Stages a value over those of the loops that it uses, and swizzles or pads it. Gives the loops of its fill,
/// or none if there is no such stage.
Ints stage_tile(Tuning& tuning, UOp value, Ints layout, std::optional<Action::Kind> spacing);
/// Gives each thread of so many warps vectors along the last of a nest's loops.
void spread_fill(Tuning& tuning, const Ints& loops, int64_t vector, int64_t warps);
void tile_inner_product(Tuning& tuning, UOp product, const Ints& layout, int64_t warps);
/// As `tile_over_warps`, for a nest that reduces the rows of an inner product.
int64_t tile_reduced_product(Tuning& tuning, UOp nest);
/// Cuts a fold of the kernel's only nest, by its loops, into parts whose totals a kernel of its own computes.
/// They are then combined in a fixed order.
void split_between_groups(Tuning& tuning, const Ints& terms, int64_t terms_in_part);

}  // namespace tenet
