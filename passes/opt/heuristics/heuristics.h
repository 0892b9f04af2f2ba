#pragma once

// The parts of the default chooser of loop actions.

#include "passes/opt/heuristics/tuning.h"

namespace tenet {

/// In a kernel of row-wise stages that include a contraction, makes those that a register tile needs hold a
/// block of rows.
void block_rows(Tuning& tuning);

/// Gives the contraction in an End a register tile, and packs its operands. Does nothing, and gives false,
/// unless it has one that vectors across its results suit.
bool tile_contraction(Tuning& tuning, UOp nest);

/// Each vectorises the End or Fold that closes this loop, along its cheapest loop.
void vectorize_nest(Tuning& tuning, int64_t any_loop);
void vectorize_fold(Tuning& tuning, int64_t any_loop);

/// Where vectors would be gathered or scattered, unrolls the loop along which those accesses are neighbours,
/// so that together they transpose a tile.
void unroll_transposes(Tuning& tuning);

/// Plans to fetch a row-wise kernel's next row during its busiest loop.
void prefetch_rows(Tuning& tuning);

/// For a kernel that only fills what was a stage, and has that stage's vector loop already.
void finish_copy(KernelEditor& editor, const std::vector<bool>& constant);

}  // namespace tenet
