#pragma once

// Reduces a claim about loops, branches and computed sizes to one that has none.

#include "verify/equiv/claim.h"

namespace tenet::equiv {

/// Writes out each loop and branch that can be, without changing whether a `while` runs.
UOp with_control_written_out(UOp sink);

/// Whether inlining the program's functions may drop a loop that a run of it does not come out of.
bool may_hide_a_loop(UOp sink);

/// The same program, with a suffix on the name of each size that it computes.
UOp with_computed_sizes_renamed(UOp sink, std::string_view suffix);

bool has_control_flow(const Claim& claim);

/// Pairs the loops, branches and computed sizes of the two programs in order. Each pair's results become an
/// input of both, or a dim. The new claim has further results: that each pair has equal operands, and that
/// its functions agree on all arguments. If all those hold, so does what it says of the original parts. Gives
/// nothing if they cannot be paired.
std::optional<Claim> without_control_flow(const Claim& claim);

}  // namespace tenet::equiv
