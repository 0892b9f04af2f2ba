#pragma once

// What the threads of a group do together.

#include "ir/eval/machine.h"

namespace tenet::eval {

/// Runs one task of a Linear program, with all its threads in step. Each starts as a copy of `machine`.
void run_group(const Machine& machine, UOp linear);

/// What one lane gives to an Mma, which is its two factors, or to a Fragment, which is its row.
using Share = std::vector<Lanes>;

inline size_t share_size(UOp node) { return node.op() == Op::Mma ? 2 : 1; }
Share share_of(Machine& machine, UOp node);

/// The result of an Mma in one lane, from the shares of the warp. Lane 4g + t holds the terms 2t, 2t + 1,
/// 2t + 8 and 2t + 9 of column g and, a pair of each in turn, of rows g and g + 8. It adds to `sums` the
/// products of those rows, each with columns 2t and 2t + 1. A real tensor core may order and round them
/// otherwise.
Lanes multiply_shares(std::span<const Share> warp, int64_t own_lane, const Lanes& sums);

/// The result of a Fragment in one lane. Lane 4g + t gets the elements 2t and 2t + 1 of each matrix's row g,
/// or of its column g if they are transposed.
Lanes deal_rows(std::span<const Share> warp, int64_t own_lane, UOp fragment);

}  // namespace tenet::eval
