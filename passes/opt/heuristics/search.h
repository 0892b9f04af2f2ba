#pragma once

// Beam search over the choices of the heuristic.

#include "passes/opt/actions.h"
#include "passes/opt/heuristics/decisions.h"

namespace tenet {

/// Runs one kernel under different loop actions.
struct Trials {
  std::function<double(const std::vector<Action>&)> seconds;
  /// Whether it then computes what it does with none.
  std::function<bool(const std::vector<Action>&)> is_right;
};

/// Takes the heuristic's choices in turn. It times every option of one, for each of the `width` fastest
/// kernels so far. Gives the fastest that is right and clearly beats the heuristic's own, or else no picks.
/// The context's observers would be told of every trial.
Picks search_actions(UOp kernel, const std::vector<bool>& constant, int width, const Trials& trials,
                     PassContext& context);

}  // namespace tenet
