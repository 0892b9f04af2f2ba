#pragma once

// What the threads of a group do together.

#include <array>

#include "ir/eval/machine.h"

namespace tenet::eval {

/// Runs one task of a Linear program, with all its threads in step. Each starts as a copy of `machine`.
void run_group(const Machine& machine, UOp linear);

/// One lane's three factors of an Mma.
using Share = std::array<Lanes, 3>;

Share share_of(Machine& machine, UOp mma);

/// The result of an Mma in one lane, from the shares of the warp. The four lanes from 4g hold, between them,
/// the 16 terms of two rows and of column g. Lane 4g + t adds to `sums` the products of its two rows, each
/// with columns 2t and 2t + 1. A real tensor core may order and round those otherwise.
Lanes multiply_shares(std::span<const Share> warp, int64_t own_lane, const Lanes& sums);

}  // namespace tenet::eval
